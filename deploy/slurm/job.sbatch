#!/bin/bash
# Runs one job to its end, over as many allocations as it takes, and exits as `gridloom submit` does.
#
# usage: sbatch --nodes=4 --gpus-per-node=8 job.sbatch JOB.yaml [OPTION_OF_SUBMIT...]
#
#SBATCH --job-name=gridloom-job
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
: "${GRIDLOOM_LAUNCHER:=srun --mpi=pmix --cpu-bind=none --kill-on-bad-exit=1}"
state=(--state-dir "${GRIDLOOM_STATE_DIR:-gridloom-$SLURM_JOB_ID}")

trap 'gridloom down "${state[@]}" || true; trap - EXIT; scontrol requeue "$SLURM_JOB_ID"' USR1
gridloom up "${state[@]}" --launcher "$GRIDLOOM_LAUNCHER" --listen 0.0.0.0:0
trap 'gridloom down "${state[@]}" || true' EXIT
# Under the same id it goes on from its checkpoint. A trap interrupts `wait`, but no other command.
gridloom submit "${state[@]}" --id job "$@" &
wait $!
