apiVersion: v2
name: gridloom
description: A Gridloom service, as an MPIJob of Kubeflow's MPI operator
version: 0.1.0
appVersion: 0.1.0
