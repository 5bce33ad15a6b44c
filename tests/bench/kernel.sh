# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The verbs of kernel consumers, and what an idle port takes.

source counting.sh
source ../e2e/lib/consumer.sh

declare batch
draw batch 2 15

kernel_verbs() {
	count "post_send + poll_cq, batch of 1" 100 100 consume bench-writes 1
	count "post_send + poll_cq, batch of 16" $((16 * 50)) 50 consume bench-writes 16
	count "post_send + poll_cq, batch of $batch" $((batch * 20)) 20 consume bench-writes "$batch"
	count "post_recv, batch of 16" $((16 * 50)) 50 consume bench-receives
	per_round "Doorbells for 16 receives" 50 on_the_model doorbells consume bench-receives
	count "Fast registration + invalidation, 128 KiB" 30 30 consume bench-registrations
	per_round "DMA bytes of a kernel SQ of 1,024" 4 coherent_bytes all consume bench-send-queues 1024
}

for DRIVER in c rust; do
	bytes=$(coherent_bytes kept lab-driver load)
	echo "value $DRIVER $bytes Coherent DMA bytes of an idle port"
	counting_with $DRIVER kernel_verbs
done
