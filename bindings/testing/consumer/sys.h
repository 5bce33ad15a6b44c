/* SPDX-License-Identifier: GPL-2.0-only */

#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

enum rs_consumer_context { RS_CONSUMER_TASK, RS_CONSUMER_SOFTIRQ, RS_CONSUMER_HARDIRQ };

/* What the device can do. */
struct rs_consumer_limits {
	u32 max_sge, max_qp_wr, max_fast_reg_pages, comp_vectors;
	bool iwarp, atomics;
};

/* Zeroed pages, mapped for both directions. */
struct rs_consumer_memory {
	struct page *page;
	void *cpu;
	u64 dma;
	size_t len;
};

/* Notes a device's fatal event, until `handler` is unregistered. */
struct rs_consumer_watch {
	struct ib_event_handler handler;
	bool has_failed;
};

void rs_consumer_watch_start(struct ib_device *device, struct rs_consumer_watch *watch);
bool rs_consumer_watch_has_failed(const struct rs_consumer_watch *watch);

struct ib_device *rs_consumer_device_get(const char *netdev);
void rs_consumer_limits(struct ib_device *device, struct rs_consumer_limits *limits);
struct ib_pd *rs_consumer_alloc_pd(struct ib_device *device);
bool rs_consumer_pd_is_used(struct ib_pd *pd, int by);

int rs_consumer_alloc(struct ib_device *device, struct rs_consumer_memory *memory, size_t len);
void rs_consumer_free(struct ib_device *device, const struct rs_consumer_memory *memory);
void rs_consumer_read(struct ib_device *device, const struct rs_consumer_memory *memory,
		      size_t offset, void *to, size_t len);
void rs_consumer_write(struct ib_device *device, const struct rs_consumer_memory *memory,
		       size_t offset, const void *from, size_t len);
struct scatterlist *rs_consumer_sg_alloc(u32 count);
void rs_consumer_sg_set(struct scatterlist *sg, const struct rs_consumer_memory *memory,
			u32 offset, u32 len);

struct ib_cq *rs_consumer_create_cq(struct ib_device *device, ib_comp_handler handler,
				    void *context, u32 entries, u32 vector);
struct ib_cq *rs_consumer_alloc_cq(struct ib_device *device, void *context, u32 entries,
				   u32 vector);
int rs_consumer_poll_cq(struct ib_cq *cq, int room, struct ib_wc *wc);
int rs_consumer_map_mr(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int *skip);
int rs_consumer_req_notify_cq(struct ib_cq *cq, u32 flags);
struct ib_qp *rs_consumer_create_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr);
struct ib_srq *rs_consumer_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr);
int rs_consumer_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad);
int rs_consumer_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad);
int rs_consumer_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad);

struct rdma_cm_id *rs_consumer_create_id(rdma_cm_event_handler handler, void *context);
int rs_consumer_listen(struct rdma_cm_id *id, u32 ip, u16 *port);
int rs_consumer_resolve_addr(struct rdma_cm_id *id, u32 ip, u16 port, u32 timeout_ms);

int rs_consumer_on_each_cpu(enum rs_consumer_context context, void (*call)(void *), void *data);
u32 rs_consumer_online_cpus(void);
