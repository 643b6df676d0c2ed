"""The Helm chart, before a real API server that has the MPIJob schema of $MPIJOB_SCHEMA."""

import contextlib
import json
import os
import subprocess

import pytest
import yaml
from command_line import eventually
from hosts import Network
from pods import CHART, NAMESPACE, RELEASE, rendered
from workshop import run

EVERYTHING = [
    *("workers.gpus=0", "workers.nodeSelector.pool=big", "workers.tolerations[0].operator=Exists"),
    *("token.existingSecret=t", "tls.existingSecret=c", "storage.existingClaim=d", "env.NUMBER=1"),
    *("service.type=LoadBalancer", "service.port=443", "imagePullSecrets[0].name=p"),
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Runs a command beside the API server."""
    schema = os.environ.get("MPIJOB_SCHEMA") or pytest.skip("MPIJOB_SCHEMA is not set")
    folder = tmp_path_factory.mktemp("kubernetes")
    token, key = os.urandom(16).hex(), folder / "accounts.key"
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    run("openssl", "genrsa", "-out", key)
    with contextlib.closing(Network(folder)) as network:
        host = network.add("control")
        host.start("etcd", "--unsafe-no-fsync")
        host.start(
            *("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certificates"),
            *(f"--advertise-address={host.address}", "--endpoint-reconciler-type=none"),
            *("--token-auth-file=tokens", "--service-account-issuer=test"),
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
        )
        eventually(lambda: host.listens(6443))
        env = os.environ | {"KUBECONFIG": str(folder / "config"), "HOME": str(folder)}

        def call(*command, **options):
            return host(*command, env=env, **options)

        def serves(path):
            with contextlib.suppress(subprocess.CalledProcessError):
                return call("kubectl", "get", f"--raw={path}")

        server = f"--server=https://{host.address}:6443"
        authority = "--certificate-authority=certificates/apiserver.crt"
        call("kubectl", "config", "set-cluster", "c", server, authority)
        call("kubectl", "config", "set-credentials", "u", f"--token={token}")
        context = "--cluster=c", "--user=u", f"--namespace={NAMESPACE}"
        call("kubectl", "config", "set-context", "x", *context)
        call("kubectl", "config", "use-context", "x")
        eventually(lambda: serves("/readyz"))
        call("kubectl", "apply", "--server-side", "-f", os.path.abspath(schema))
        eventually(lambda: serves("/apis/kubeflow.org/v2beta1/mpijobs"))
        call("kubectl", "create", "namespace", NAMESPACE)
        call("kubectl", "create", "serviceaccount", "default")
        restricted = "pod-security.kubernetes.io/enforce=restricted"
        call("kubectl", "label", "namespace", NAMESPACE, restricted)
        yield call


def validate(cluster, manifests):
    options = "--dry-run=server", "--validate=strict", "--filename=-"
    return cluster("kubectl", "create", *options, input=manifests, stderr=subprocess.STDOUT)


def pods_of(manifests):
    """The MPIJob's schema checks only the types in these."""
    (job,) = [found for found in yaml.safe_load_all(manifests) if found["kind"] == "MPIJob"]
    replicas = job["spec"]["mpiReplicaSpecs"]
    assert list(replicas) == ["Launcher", "Worker"]
    pod = {"apiVersion": "v1", "kind": "Pod"}
    return yaml.safe_dump_all(
        pod | each["template"] | {"metadata": {"name": role.lower()}}
        for role, each in replicas.items()
    )


@pytest.mark.parametrize("settings", [[], EVERYTHING], ids=["defaults", "everything"])
def test_the_manifests_are_valid_and_their_pods_are_restricted(cluster, settings):
    manifests = rendered(*settings)
    assert f"mpijob.kubeflow.org/{RELEASE} created" in validate(cluster, manifests)
    assert validate(cluster, pods_of(manifests)).count("created") == 2
    assert ("nvidia.com/gpu: 1" in manifests) == (not settings)


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("slotsPerWorker", "slotsPerWorkers", "unknown field"),
        ("mountPath: /tmp", "mountPath: /data", "must be unique"),
        ("runAsNonRoot: true", "runAsNonRoot: false", "violates PodSecurity"),
    ],
)
def test_that_check_finds_mistakes(cluster, right, wrong, complaint):
    manifests = rendered().replace(right, wrong)
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        validate(cluster, f"{manifests}\n---\n{pods_of(manifests)}")
    assert complaint in refusal.value.output


def test_the_secrets_and_the_volume_outlive_an_upgrade_and_a_reinstall(cluster):
    def kept():
        names = f"secret/{RELEASE}-token", f"secret/{RELEASE}-tls", f"pvc/{RELEASE}-data"
        items = json.loads(cluster("kubectl", "get", "-ojson", *names))["items"]
        return [(item["metadata"]["uid"], item.get("data")) for item in items]

    chart = RELEASE, CHART, "--set=image=gridloom"
    cluster("helm", "install", *chart)
    first = kept()
    cluster("helm", "upgrade", *chart, "--set=workers.count=3")
    cluster("helm", "uninstall", RELEASE)
    cluster("helm", "install", *chart)
    assert kept() == first
    cluster("helm", "uninstall", RELEASE)
    cluster("kubectl", "delete", "secrets,pvc", "--all", "--wait=false")
    cluster("kubectl", "patch", f"pvc/{RELEASE}-data", '-p={"metadata": {"finalizers": null}}')


@pytest.mark.parametrize("setting", ["image=", "worker.count=2", "workers.count=0", "env.a b=1"])
def test_a_wrong_value_is_refused(setting):
    with pytest.raises(subprocess.CalledProcessError):
        rendered(setting)


def test_with_no_clients_only_its_own_pods_are_admitted():
    manifests = rendered("networkPolicy.clients=null", "networkPolicy.scrapers=null")
    (policy,) = [each for each in yaml.safe_load_all(manifests) if each["kind"] == "NetworkPolicy"]
    assert policy["spec"]["ingress"] == [{"from": [{"podSelector": policy["spec"]["podSelector"]}]}]
