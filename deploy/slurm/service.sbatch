#!/bin/bash
# A service that stays until `gridloom down` or scancel. Before the time limit, its jobs make
# checkpoints and it queues again.
#
# usage: sbatch --nodes=4 --gpus-per-node=8 service.sbatch [STATE_DIR [OPTION_OF_GRIDLOOMD...]]
#
#SBATCH --job-name=gridloom
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
: "${GRIDLOOM_LAUNCHER:=srun --mpi=pmix --cpu-bind=none --kill-on-bad-exit=1}"

gridloomd --restart --launcher "$GRIDLOOM_LAUNCHER" --listen 0.0.0.0:0 ${1:+--state-dir} "$@" &
service=$!
trap 'kill $service; wait $service || true; scontrol requeue "$SLURM_JOB_ID"' USR1
wait $service
