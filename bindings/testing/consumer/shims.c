// SPDX-License-Identifier: GPL-2.0-only

#include <linux/cpu.h>
#include <linux/irq_work.h>
#include <linux/scatterlist.h>

#include "sys.h"

/* NOPs, which tell the plugin in bindings/testing/counter what to count. */
enum marker { BEGIN, END, ABANDON };
#ifdef CONFIG_X86
#define MARK(marker) asm volatile(".byte 0x0f, 0x1f, 0x80, %c0, 0x44, 0x45, 0x51" :: "i"(marker) : "memory")
#else
#define MARK(marker)
#endif
#define COUNTED(call) ({ MARK(BEGIN); int result = call; MARK(END); result; })

struct ib_device *rs_consumer_device_get(const char *name)
{
	struct net_device *netdev = dev_get_by_name(&init_net, name);
	struct ib_device *device;

	if (!netdev)
		return NULL;
	device = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
	dev_put(netdev);
	return device;
}

static void note_failure(struct ib_event_handler *handler, struct ib_event *event)
{
	struct rs_consumer_watch *watch = container_of(handler, struct rs_consumer_watch, handler);

	if (event->event == IB_EVENT_DEVICE_FATAL)
		WRITE_ONCE(watch->has_failed, true);
}

void rs_consumer_watch_start(struct ib_device *device, struct rs_consumer_watch *watch)
{
	watch->has_failed = false;
	INIT_IB_EVENT_HANDLER(&watch->handler, device, note_failure);
	ib_register_event_handler(&watch->handler);
}

bool rs_consumer_watch_has_failed(const struct rs_consumer_watch *watch)
{
	return READ_ONCE(watch->has_failed);
}

void rs_consumer_limits(struct ib_device *device, struct rs_consumer_limits *limits)
{
	*limits = (struct rs_consumer_limits){
		.max_sge = min(device->attrs.max_send_sge, device->attrs.max_recv_sge),
		.max_qp_wr = device->attrs.max_qp_wr,
		.max_fast_reg_pages = device->attrs.max_fast_reg_page_list_len,
		.comp_vectors = device->num_comp_vectors,
		.iwarp = rdma_protocol_iwarp(device, 1),
		.atomics = device->attrs.atomic_cap != IB_ATOMIC_NONE,
	};
}

struct ib_pd *rs_consumer_alloc_pd(struct ib_device *device)
{
	return ib_alloc_pd(device, 0);
}

bool rs_consumer_pd_is_used(struct ib_pd *pd, int by)
{
	return atomic_read(&pd->usecnt) > by;
}

int rs_consumer_alloc(struct ib_device *device, struct rs_consumer_memory *memory, size_t len)
{
	memory->len = len;
	memory->page = alloc_pages(GFP_KERNEL | __GFP_ZERO | __GFP_COMP | __GFP_NOWARN,
				   get_order(len));
	if (!memory->page)
		return -ENOMEM;
	memory->cpu = page_address(memory->page);
	memory->dma = ib_dma_map_page(device, memory->page, 0, len, DMA_BIDIRECTIONAL);
	if (!ib_dma_mapping_error(device, memory->dma))
		return 0;
	put_page(memory->page);
	return -ENOMEM;
}

void rs_consumer_free(struct ib_device *device, const struct rs_consumer_memory *memory)
{
	ib_dma_unmap_page(device, memory->dma, memory->len, DMA_BIDIRECTIONAL);
	put_page(memory->page);
}

void rs_consumer_read(struct ib_device *device, const struct rs_consumer_memory *memory,
		      size_t offset, void *to, size_t len)
{
	ib_dma_sync_single_for_cpu(device, memory->dma + offset, len, DMA_BIDIRECTIONAL);
	memcpy(to, memory->cpu + offset, len);
}

void rs_consumer_write(struct ib_device *device, const struct rs_consumer_memory *memory,
		       size_t offset, const void *from, size_t len)
{
	memcpy(memory->cpu + offset, from, len);
	ib_dma_sync_single_for_device(device, memory->dma + offset, len, DMA_BIDIRECTIONAL);
}

struct scatterlist *rs_consumer_sg_alloc(u32 count)
{
	struct scatterlist *list = kvmalloc_array(count, sizeof(*list), GFP_KERNEL);

	if (list)
		sg_init_table(list, count);
	return list;
}

void rs_consumer_sg_set(struct scatterlist *sg, const struct rs_consumer_memory *memory,
			u32 offset, u32 len)
{
	sg_set_buf(sg, memory->cpu + offset, len);
	sg_dma_address(sg) = memory->dma + offset;
	sg_dma_len(sg) = len;
}

struct ib_cq *rs_consumer_create_cq(struct ib_device *device, ib_comp_handler handler,
				    void *context, u32 entries, u32 vector)
{
	struct ib_cq_init_attr attr = { .cqe = entries, .comp_vector = vector };

	return ib_create_cq(device, handler, NULL, context, &attr);
}

struct ib_cq *rs_consumer_alloc_cq(struct ib_device *device, void *context, u32 entries,
				   u32 vector)
{
	return ib_alloc_cq(device, context, entries, vector, IB_POLL_SOFTIRQ);
}

int rs_consumer_poll_cq(struct ib_cq *cq, int room, struct ib_wc *wc)
{
	int count;

	MARK(BEGIN);
	count = ib_poll_cq(cq, room, wc);
	if (count > 0)
		MARK(END);
	else
		MARK(ABANDON);
	return count;
}

int rs_consumer_map_mr(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int *skip)
{
	return COUNTED(ib_map_mr_sg(mr, list, count, skip, PAGE_SIZE));
}

int rs_consumer_req_notify_cq(struct ib_cq *cq, u32 flags)
{
	return ib_req_notify_cq(cq, flags);
}

struct ib_qp *rs_consumer_create_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr)
{
	return ib_create_qp(pd, attr);
}

struct ib_srq *rs_consumer_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr)
{
	return ib_create_srq(pd, attr);
}

int rs_consumer_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad)
{
	return COUNTED(ib_post_send(qp, wr, bad));
}

int rs_consumer_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad)
{
	return COUNTED(ib_post_recv(qp, wr, bad));
}

int rs_consumer_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad)
{
	return ib_post_srq_recv(srq, wr, bad);
}

struct rdma_cm_id *rs_consumer_create_id(rdma_cm_event_handler handler, void *context)
{
	return rdma_create_id(&init_net, handler, context, RDMA_PS_TCP, IB_QPT_RC);
}

int rs_consumer_listen(struct rdma_cm_id *id, u32 ip, u16 *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(ip) };
	int err = rdma_bind_addr(id, (struct sockaddr *)&address) ?: rdma_listen(id, 1);

	*port = ntohs(((struct sockaddr_in *)&id->route.addr.src_addr)->sin_port);
	return err;
}

int rs_consumer_resolve_addr(struct rdma_cm_id *id, u32 ip, u16 port, u32 timeout_ms)
{
	struct sockaddr_in from = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(ip) };
	struct sockaddr_in to = from;

	to.sin_port = htons(port);
	return rdma_resolve_addr(id, (struct sockaddr *)&from, (struct sockaddr *)&to, timeout_ms);
}

struct cpu_call {
	struct work_struct work;
	struct irq_work interrupt;
	void (*call)(void *);
	void *data;
};

static void run_cpu_call(struct work_struct *work)
{
	struct cpu_call *call = container_of(work, struct cpu_call, work);

	call->call(call->data);
}

static void run_in_interrupt(struct irq_work *interrupt)
{
	struct cpu_call *call = container_of(interrupt, struct cpu_call, interrupt);

	call->call(call->data);
}

/* Like a device's handler, and unlike on_each_cpu()'s, an irq_work may take a spinlock_t. */
static void interrupt_cpu(struct work_struct *work)
{
	struct cpu_call *call = container_of(work, struct cpu_call, work);

	init_irq_work(&call->interrupt, run_in_interrupt);
	irq_work_queue(&call->interrupt);
	irq_work_sync(&call->interrupt);
}

int rs_consumer_on_each_cpu(enum rs_consumer_context context, void (*call)(void *), void *data)
{
	struct workqueue_struct *queue;
	struct cpu_call *calls;
	int cpu;

	queue = context == RS_CONSUMER_SOFTIRQ ? system_bh_wq : system_long_wq;
	calls = kcalloc(nr_cpu_ids, sizeof(*calls), GFP_KERNEL);
	if (!calls)
		return -ENOMEM;

	cpus_read_lock();
	/* Or this CPU's call would run before the next is queued. */
	local_bh_disable();
	for_each_online_cpu(cpu) {
		calls[cpu].call = call;
		calls[cpu].data = data;
		/* Each use of the macro is a lock class, and a class keeps to one context. */
		if (context == RS_CONSUMER_SOFTIRQ)
			INIT_WORK(&calls[cpu].work, run_cpu_call);
		else if (context == RS_CONSUMER_HARDIRQ)
			INIT_WORK(&calls[cpu].work, interrupt_cpu);
		else
			INIT_WORK(&calls[cpu].work, run_cpu_call);
		queue_work_on(cpu, queue, &calls[cpu].work);
	}
	local_bh_enable();
	for_each_online_cpu(cpu)
		flush_work(&calls[cpu].work);
	cpus_read_unlock();
	kfree(calls);
	return 0;
}

u32 rs_consumer_online_cpus(void)
{
	return num_online_cpus();
}
