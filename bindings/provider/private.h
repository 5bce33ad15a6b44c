/* SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause */
/*
 * What a provider needs of libibverbs' private interface, whose header is not installed. It holds
 * for one release of rdma-core, and tests/e2e/static/provider-layouts.sh compares it with that.
 */
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <stdbool.h>

static const unsigned int VERBS_RELEASE = 56;

enum { VERBS_MATCH_DRIVER_ID = 3 };
enum { VERBS_QP_EX = 1 << 1 };

struct verbs_match_ent {
	void *driver_data;
	uint64_t u;
	uint16_t vendor, device;
	uint8_t kind;
};

/* Only its start. */
struct verbs_sysfs_dev {
	void *entry[2], *provider_data;
	const struct verbs_match_ent *match;
	unsigned int flags;
	char sysfs_name[IBV_SYSFS_NAME_MAX];
	dev_t sysfs_cdev;
	char ibdev_name[IBV_SYSFS_NAME_MAX], ibdev_path[IBV_SYSFS_PATH_MAX];
};

struct verbs_device {
	struct ibv_device device;
	const struct verbs_device_ops *ops;
	int refcount;
	void *entry[2];
	struct verbs_sysfs_dev *sysfs;
	uint64_t core_support;
};

struct verbs_device_ops {
	const char *name;
	uint32_t match_min_abi_version, match_max_abi_version;
	const struct verbs_match_ent *match_table;
	void *static_providers;
	bool (*match_device)(struct verbs_sysfs_dev *);
	struct verbs_context *(*alloc_context)(struct ibv_device *, int, void *);
	void *import_context;
	struct verbs_device *(*alloc_device)(struct verbs_sysfs_dev *);
	void (*uninit_device)(struct verbs_device *);
};

struct verbs_xrcd {
	struct ibv_xrcd xrcd;
	uint32_t comp_mask, handle;
};

struct verbs_srq {
	struct ibv_srq srq;
	enum ibv_srq_type srq_type;
	struct verbs_xrcd *xrcd;
	struct ibv_cq *cq;
	uint32_t srq_num;
};

struct verbs_mr {
	struct ibv_mr ibv_mr;
	int mr_type, access;
};

struct verbs_qp {
	struct ibv_qp_ex qp_ex;
	uint32_t comp_mask;
	struct verbs_xrcd *xrcd;
};

struct verbs_context_ops {
	void *advise_mr, *alloc_dm;
	struct ibv_mw *(*alloc_mw)(struct ibv_pd *, enum ibv_mw_type);
	void *alloc_null_mr;
	struct ibv_pd *(*alloc_parent_domain)(struct ibv_context *,
					      struct ibv_parent_domain_init_attr *);
	struct ibv_pd *(*alloc_pd)(struct ibv_context *);
	struct ibv_td *(*alloc_td)(struct ibv_context *, struct ibv_td_init_attr *);
	void *async_event, *attach_counters_point_flow, *attach_mcast, *bind_mw;
	int (*close_xrcd)(struct ibv_xrcd *);
	void (*cq_event)(struct ibv_cq *);
	struct ibv_ah *(*create_ah)(struct ibv_pd *, struct ibv_ah_attr *);
	void *create_counters;
	struct ibv_cq *(*create_cq)(struct ibv_context *, int, struct ibv_comp_channel *, int);
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *, struct ibv_cq_init_attr_ex *);
	void *create_flow, *create_flow_action_esp;
	struct ibv_qp *(*create_qp)(struct ibv_pd *, struct ibv_qp_init_attr *);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);
	void *create_rwq_ind_table;
	struct ibv_srq *(*create_srq)(struct ibv_pd *, struct ibv_srq_init_attr *);
	struct ibv_srq *(*create_srq_ex)(struct ibv_context *, struct ibv_srq_init_attr_ex *);
	void *create_wq;
	int (*dealloc_mw)(struct ibv_mw *);
	int (*dealloc_pd)(struct ibv_pd *);
	int (*dealloc_td)(struct ibv_td *);
	int (*dereg_mr)(struct verbs_mr *);
	int (*destroy_ah)(struct ibv_ah *);
	void *destroy_counters;
	int (*destroy_cq)(struct ibv_cq *);
	void *destroy_flow, *destroy_flow_action;
	int (*destroy_qp)(struct ibv_qp *);
	void *destroy_rwq_ind_table;
	int (*destroy_srq)(struct ibv_srq *);
	void *destroy_wq, *detach_mcast;
	void (*free_context)(struct ibv_context *);
	void *free_dm;
	int (*get_srq_num)(struct ibv_srq *, uint32_t *);
	void *import_dm, *import_mr, *import_pd, *modify_cq;
	void *modify_flow_action_esp;
	int (*modify_qp)(struct ibv_qp *, struct ibv_qp_attr *, int);
	void *modify_qp_rate_limit;
	int (*modify_srq)(struct ibv_srq *, struct ibv_srq_attr *, int);
	void *modify_wq, *open_qp;
	struct ibv_xrcd *(*open_xrcd)(struct ibv_context *, struct ibv_xrcd_init_attr *);
	int (*poll_cq)(struct ibv_cq *, int, struct ibv_wc *);
	int (*post_recv)(struct ibv_qp *, struct ibv_recv_wr *, struct ibv_recv_wr **);
	int (*post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
	void *post_srq_ops;
	int (*post_srq_recv)(struct ibv_srq *, struct ibv_recv_wr *, struct ibv_recv_wr **);
	int (*query_device_ex)(struct ibv_context *, const struct ibv_query_device_ex_input *,
			       struct ibv_device_attr_ex *, size_t);
	void *query_ece;
	int (*query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *);
	int (*query_qp)(struct ibv_qp *, struct ibv_qp_attr *, int, struct ibv_qp_init_attr *);
	void *query_qp_data_in_order, *query_rt_values;
	int (*query_srq)(struct ibv_srq *, struct ibv_srq_attr *);
	void *read_counters, *reg_dm_mr, *reg_dmabuf_mr;
	struct ibv_mr *(*reg_mr)(struct ibv_pd *, void *, size_t, uint64_t, int);
	int (*req_notify_cq)(struct ibv_cq *, int);
	int (*rereg_mr)(struct verbs_mr *, int, struct ibv_pd *, void *, size_t, int);
	int (*resize_cq)(struct ibv_cq *, int);
	void *set_ece, *unimport_dm, *unimport_mr, *unimport_pd;
};

void verbs_register_driver_34(const struct verbs_device_ops *);
void *_verbs_init_and_alloc_context(struct ibv_device *, int, size_t, struct verbs_context *, uint32_t);
void verbs_uninit_context(struct verbs_context *);
void verbs_set_ops(struct verbs_context *, const struct verbs_context_ops *);
int ibv_dontfork_range(void *, size_t);
int ibv_dofork_range(void *, size_t);

/* The untyped arguments are a command and its response, each followed by its size. */
int ibv_cmd_get_context(struct verbs_context *, void *, size_t, void *, size_t);
int ibv_cmd_query_device_any(struct ibv_context *, const struct ibv_query_device_ex_input *,
			     struct ibv_device_attr_ex *, size_t,
			     struct ib_uverbs_ex_query_device_resp *, size_t *);
int ibv_cmd_query_port(struct ibv_context *, uint8_t, struct ibv_port_attr *, void *, size_t);
int ibv_cmd_alloc_pd(struct ibv_context *, struct ibv_pd *, void *, size_t, void *, size_t);
int ibv_cmd_dealloc_pd(struct ibv_pd *);
int ibv_cmd_open_xrcd(struct ibv_context *, struct verbs_xrcd *, int, struct ibv_xrcd_init_attr *,
		      void *, size_t, void *, size_t);
int ibv_cmd_close_xrcd(struct verbs_xrcd *);
int ibv_cmd_reg_mr(struct ibv_pd *, void *, size_t, uint64_t, int, struct verbs_mr *,
		   void *, size_t, void *, size_t);
int ibv_cmd_rereg_mr(struct verbs_mr *, uint32_t, void *, size_t, uint64_t, int, struct ibv_pd *,
		     void *, size_t, void *, size_t);
int ibv_cmd_dereg_mr(struct verbs_mr *);
int ibv_cmd_alloc_mw(struct ibv_pd *, enum ibv_mw_type, struct ibv_mw *,
		     void *, size_t, void *, size_t);
int ibv_cmd_dealloc_mw(struct ibv_mw *);
int ibv_cmd_create_cq(struct ibv_context *, int, struct ibv_comp_channel *, int, struct ibv_cq *,
		      void *, size_t, void *, size_t);
int ibv_cmd_destroy_cq(struct ibv_cq *);
int ibv_cmd_create_srq_ex(struct ibv_context *, struct verbs_srq *, struct ibv_srq_init_attr_ex *,
			  void *, size_t, void *, size_t);
int ibv_cmd_modify_srq(struct ibv_srq *, struct ibv_srq_attr *, int, void *, size_t);
int ibv_cmd_query_srq(struct ibv_srq *, struct ibv_srq_attr *, void *, size_t);
int ibv_cmd_destroy_srq(struct ibv_srq *);
int ibv_cmd_create_qp_ex(struct ibv_context *, struct verbs_qp *, struct ibv_qp_init_attr_ex *,
			 void *, size_t, void *, size_t);
int ibv_cmd_modify_qp(struct ibv_qp *, struct ibv_qp_attr *, int, void *, size_t);
int ibv_cmd_query_qp(struct ibv_qp *, struct ibv_qp_attr *, int, struct ibv_qp_init_attr *,
		     void *, size_t);
int ibv_cmd_destroy_qp(struct ibv_qp *);
int ibv_cmd_post_send(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
int ibv_cmd_create_ah(struct ibv_pd *, struct ibv_ah *, struct ibv_ah_attr *, void *, size_t);
int ibv_cmd_destroy_ah(struct ibv_ah *);
