/* SPDX-License-Identifier: GPL-2.0-only */

#include <rdma/iw_cm.h>

/* A socket address in the CPU's byte order. IPv4 uses the first four bytes. */
struct rs_rdma_ip_port {
	u8 ip[16];
	u16 port;
	bool is_ipv6;
};

int rs_rdma_sockaddr_read(const struct sockaddr_storage *storage, struct rs_rdma_ip_port *plain);
void rs_rdma_sockaddr_write(const struct rs_rdma_ip_port *plain, struct sockaddr_storage *storage);
void rs_rdma_iw_get(struct iw_cm_id *id);
void rs_rdma_iw_put(struct iw_cm_id *id);
int rs_rdma_iw_report(struct iw_cm_id *id, struct iw_cm_event *event);
int rs_rdma_iw_resolve(struct iw_cm_id *id, struct net_device *netdev, u8 *next_hop, u16 *vlan_tci);
int rs_rdma_iw_listen_vlan(struct iw_cm_id *id, struct net_device *netdev, u16 *vlan_tci);

bool rs_rdma_iw_is_remapped(const struct iw_cm_id *id);
int rs_rdma_iw_next_interface(struct net_device *netdev, int after);
bool rs_rdma_iw_is_net_admin(void);
bool rs_rdma_iw_is_in_foreign_net(struct net_device *netdev);
struct socket *rs_rdma_iw_bind_listener(struct iw_cm_id *id, struct net_device *netdev, int ifindex,
					bool has_tcp_listener);
struct socket *rs_rdma_iw_bind_caller(struct iw_cm_id *id, struct net_device *netdev);
void rs_rdma_iw_release_port(struct socket *socket);
