/* SPDX-License-Identifier: GPL-2.0-only */

#include <rdma/ib_mad.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
#include <rdma/iter.h>
#include <rdma/uverbs_ioctl.h>

#include "iw_shims.h"

static const u32 RS_RDMA_PORT_ROCE = RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
static const u32 RS_RDMA_PORT_IWARP = RDMA_CORE_PORT_IWARP;

/* A sysfs file that holds one constant line. */
struct rs_rdma_text_attr {
	struct device_attribute attr;
	const char *text;
};

struct attribute *rs_rdma_text_attr_init(struct rs_rdma_text_attr *file, const char *name,
					 const char *text);
void rs_rdma_attr_group_init(struct attribute_group *group, struct attribute **list);

struct ib_device *rs_rdma_alloc_device(size_t size);
void rs_rdma_dealloc_device(struct ib_device *ibdev);
int rs_rdma_register_device(struct ib_device *ibdev, const char *name, const char *node_desc,
			    struct device *parent, struct net_device *netdev);
struct device *rs_rdma_device_dev(struct ib_device *ibdev);
void rs_rdma_copy_fw_str(char *out, const char *text);
u32 rs_rdma_iboe_get_mtu(u32 mtu);

void rs_rdma_device_event(struct ib_device *ibdev, u32 type, u32 port);
void rs_rdma_cq_error(struct ib_cq *cq);
void rs_rdma_qp_event(struct ib_qp *qp, u32 type);
void rs_rdma_srq_event(struct ib_srq *srq, u32 type);

struct rs_rdma_traffic {
	u64 sent_bytes;
	u64 sent_packets;
	u64 received_bytes;
	u64 received_packets;
};

int rs_rdma_answer_counters(const struct ib_mad *query, struct ib_mad *reply,
			    const struct rs_rdma_traffic *traffic);
struct nlattr *rs_rdma_details_start(struct sk_buff *message);
void rs_rdma_details_end(struct sk_buff *message, struct nlattr *table);

struct ib_udata *rs_rdma_bundle_udata(struct uverbs_attr_bundle *bundle);
struct ib_ucontext *rs_rdma_udata_context(struct ib_udata *udata);
int rs_rdma_no_udata_io(struct ib_udata *udata);

bool rs_rdma_is_bar_range(struct ib_device *ibdev, u64 phys, size_t len);
int rs_rdma_mmap_io_wc(struct ib_ucontext *context, struct vm_area_struct *vma, u64 phys,
		       struct rdma_user_mmap_entry *entry);
struct file *rs_rdma_area_file(struct vm_area_struct *vma);
void rs_rdma_empty_area(struct vm_area_struct *vma);
void rs_rdma_unmap_bar(struct file *file, u64 phys, size_t len);
void *rs_rdma_current_mm(void);
int rs_rdma_restore_bar(struct file *file, u64 phys, size_t len);
bool rs_rdma_may_use_reserves(void);
int rs_rdma_mmap_page(struct vm_area_struct *vma, u64 *page);
void rs_rdma_mmap_remove_all(struct ib_ucontext *context);
u64 *rs_rdma_page_new(void);
void rs_rdma_page_get(u64 *page);
void rs_rdma_page_put(u64 *page);

struct ib_umem *rs_rdma_umem_get(struct ib_device *ibdev, unsigned long address, size_t len,
				 int access);
int rs_rdma_umem_copy_to(struct ib_umem *umem, size_t offset, const void *from, size_t len);
void *rs_rdma_umem_map(struct ib_umem *umem);
void rs_rdma_umem_unmap(void *start);
void rs_rdma_umem_blocks_start(struct ib_block_iter *iter, struct ib_umem *umem,
			       unsigned long page_size);
size_t rs_rdma_umem_block_count(struct ib_umem *umem, unsigned long page_size);

u32 rs_rdma_gid_network_type(const struct ib_gid_attr *attr);
u16 rs_rdma_udp_sport(u32 flow_label, u32 local_qpn, u32 remote_qpn);
