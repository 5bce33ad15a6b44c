/* SPDX-License-Identifier: GPL-2.0-only */
/* What the driver's headers need of the kernel's, so that they compile on their own. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef uint8_t u8;
typedef uint16_t u16, __le16, __be16;
typedef uint32_t u32, __le32, __be32;
typedef uint64_t u64, __le64, dma_addr_t;

#define __iomem
#define __packed __attribute__((packed))
#define BIT(n) (1ULL << (n))
#define BIT_ULL(n) BIT(n)
#define ETH_ALEN 6
