# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# From LOAD_DONE to the unload the Rust driver tells the adapter what the C driver tells it.
# job: --guests 2
set -eu

traces=build/logs/life
source tests/e2e/lib/life-traces.sh

for transport in roce iwarp; do
	record ah4 $transport --model={ports=4,function=7,mode=npar,vfs=8,load=function}
	record bb4 $transport --model={chip=bb,ports=4,function=3,load=port} --high-memory
	record bb2 $transport --model={chip=bb,ports=2,function=5,mode=npar,load=function}
	record bb1 $transport --model={chip=bb,load=engine}
	record ah2 $transport --model={ports=2,load=engine,occupant=boot-rom}
	record few $transport --model={vectors=13,load=function}
	record shared $transport --second-adapter --same-chip 1 --model ports=2
	record ah1 $transport --model load=function
done
# We start one CNQ for each CPU, and the C driver one for each vector that the slow path and its eight
# Ethernet queues leave. So a host with few CPUs has to look like a card with as few vectors.
for cpus in 1 2 3 4; do
	CPUS=$cpus C_MODEL=vectors=$((9 + cpus)) record cpus-$cpus roce --second-adapter --model load=function
done
record ufp roce --model={mode=ufp,load=function}
C_MODEL=vectors=41 record 100g roce --model={card=ql45-100g,load=function}
record_objects
record_settings

check "the Rust driver equals the C driver" compare_with_c rust
