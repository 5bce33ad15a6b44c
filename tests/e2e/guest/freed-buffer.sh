# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Behind the IOMMU, the model catches DMA to memory that the driver has freed.
# lab: --kernel debug --expect-violation dma-unmapped

violations_after_dma_are() {
	lab-model set late-dma=once && [[ $(lab-model get violations) == "$1" ]]
}

check "DMA to the event queue passes while the driver is loaded" violations_after_dma_are 0
lab-driver unload
check "the same DMA is caught once the queue is freed" violations_after_dma_are 1
