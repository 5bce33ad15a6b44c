/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RS_BASE_SYS_H
#define RS_BASE_SYS_H

#include <linux/dmapool.h>
#include <linux/spinlock_types.h>
#include <linux/types.h>
#include <linux/zlib.h>

struct delayed_work;
struct device;
struct lock_class_key;
struct pci_dev;
struct wait_queue_head;
struct work_struct;
struct workqueue_struct;

bool rs_base_pci_bar_is_memory(struct pci_dev *pdev, int bar);
bool rs_base_pci_error_is_anothers(struct pci_dev *pdev);
int rs_base_pci_domain(struct pci_dev *pdev);
int rs_base_dev_node(struct device *dev);
void __iomem *rs_base_ioremap_wc(phys_addr_t start, size_t len);
void rs_base_ring32(void __iomem *doorbell, u32 value);
void rs_base_ring64(void __iomem *doorbell, u64 value);

struct dma_pool *rs_base_dma_pool_create(const char *name, struct device *dev, size_t size,
					 size_t align);
void rs_base_copy(void *to, const void *from, size_t len);
void rs_base_fill(void *to, u8 byte, size_t len);

unsigned long rs_base_lock_irqsave(spinlock_t *lock);
bool rs_base_trylock_irqsave(spinlock_t *lock, unsigned long *flags);
void rs_base_unlock_irqrestore(spinlock_t *lock, unsigned long flags);

unsigned int rs_base_noio_save(void);
bool rs_base_is_noio(void);
void rs_base_noio_restore(unsigned int saved);

void rs_base_init_waitqueue(struct wait_queue_head *queue);
void rs_base_wait_for_change(struct wait_queue_head *queue, const u32 *word, u32 old, size_t key,
			     long jiffies);

struct workqueue_struct *rs_base_workqueue(const char *name, bool for_reclaim, u8 jobs);
void rs_base_init_delayed_work(struct delayed_work *work, void (*run)(struct work_struct *),
			       struct lock_class_key *key);
void rs_base_queue_work(struct workqueue_struct *queue, struct delayed_work *work,
			unsigned long jiffies);
void rs_base_init_bh_work(struct work_struct *work, void (*run)(struct work_struct *));
void rs_base_queue_bh_work(struct work_struct *work);
void rs_base_irq_spread(unsigned int irq, unsigned int nth, int node);
void rs_base_irq_clear_hint(unsigned int irq);

void rs_base_warn(const u8 *file, size_t file_len, u32 line);
bool rs_base_debug_load(const struct device *dev, const void *line);
bool rs_base_debug_mailbox(const struct device *dev, const void *line);
bool rs_base_debug_attention(const struct device *dev, const void *line);
bool rs_base_debug_ramrod(const struct device *dev, const void *line);
bool rs_base_debug_qp(const struct device *dev, const void *line);
bool rs_base_debug_connection(const struct device *dev, const void *line);
bool rs_base_debug_verb(const struct device *dev, const void *line);
bool rs_base_traces_ramrods(void);
void rs_base_trace_ramrod(const struct device *dev, const u8 *name, size_t len, u32 cid, u8 code,
			  u64 micros);
void rs_base_trace_connection(const struct device *dev, u64 handle, u8 event, u8 code,
			      const u8 *stage, size_t len);

u64 rs_base_jiffies(void);
bool rs_base_is_exiting(void);
void rs_base_module_lock(void);
void rs_base_module_unlock(void);
unsigned int rs_base_present_cpus(void);
long rs_base_inflate(void *workspace, const u8 *in, size_t in_len, u8 *out, size_t out_len);

void rs_base_netdev_hold(void *netdev);
void rs_base_netdev_put(void *netdev);
void rs_base_netdev_mac(const void *netdev, u8 *mac);
unsigned int rs_base_netdev_mtu(const void *netdev);
bool rs_base_netdev_host_has_ip(const void *netdev, const u8 *octets, bool is_ipv6);
bool rs_base_netdev_is_running(const void *netdev);
bool rs_base_netdev_has_carrier(const void *netdev);
u32 rs_base_netdev_path_mtu(void *netdev, u16 vlan_id, const u8 *local, const u8 *remote,
			    bool is_ipv6);
bool rs_base_netdev_tcp_listener(void *netdev, u16 vlan_tci, const u8 *local, u16 port,
				 bool is_ipv6, bool *has_file);
u8 rs_base_netdev_keepalive(const void *netdev, u32 *idle_ms, u32 *interval_ms);

#endif
