#!/usr/bin/env bash
# Runs sweep.py, and with it the scheduler, as a job of its own instead of on a login node.
# Submit it from the folder that holds sweep.py, with dcopula's environment active.
# Its time must cover the workers' wait in the queue as well as their run.

#SBATCH --job-name=dcopula
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=04:00:00

exec python sweep.py "$@"
