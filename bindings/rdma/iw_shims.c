// SPDX-License-Identifier: GPL-2.0-only

/* Socket addresses, iw_cm's function pointers and address resolution, as plain functions. */

#include <linux/if_vlan.h>
#include <linux/inet.h>
#include <net/ipv6.h>
#include <net/route.h>

#include "sys.h"

int rs_rdma_sockaddr_read(const struct sockaddr_storage *storage, struct rs_rdma_ip_port *plain)
{
	const struct sockaddr_in6 *v6 = (const void *)storage;
	const struct sockaddr_in *v4 = (const void *)storage;

	plain->is_ipv6 = storage->ss_family == AF_INET6;
	if (plain->is_ipv6) {
		memcpy(plain->ip, &v6->sin6_addr, sizeof(v6->sin6_addr));
		plain->port = ntohs(v6->sin6_port);
	} else if (storage->ss_family == AF_INET) {
		memcpy(plain->ip, &v4->sin_addr, sizeof(v4->sin_addr));
		plain->port = ntohs(v4->sin_port);
	} else {
		return -EAFNOSUPPORT;
	}
	return 0;
}

void rs_rdma_sockaddr_write(const struct rs_rdma_ip_port *plain, struct sockaddr_storage *storage)
{
	struct sockaddr_in6 *v6 = (void *)storage;
	struct sockaddr_in *v4 = (void *)storage;

	if (plain->is_ipv6) {
		*v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(plain->port) };
		memcpy(&v6->sin6_addr, plain->ip, sizeof(v6->sin6_addr));
	} else {
		*v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(plain->port) };
		memcpy(&v4->sin_addr, plain->ip, sizeof(v4->sin_addr));
	}
}

void rs_rdma_iw_get(struct iw_cm_id *id)
{
	id->add_ref(id);
}

void rs_rdma_iw_put(struct iw_cm_id *id)
{
	id->rem_ref(id);
}

int rs_rdma_iw_report(struct iw_cm_id *id, struct iw_cm_event *event)
{
	if (event->event == IW_CM_EVENT_CONNECT_REPLY) {
		event->local_addr = id->m_local_addr;
		event->remote_addr = id->m_remote_addr;
	}
	return id->event_handler(id, event);
}

static int scope_of(const struct iw_cm_id *id)
{
	const struct sockaddr_in6 *v6 = (const void *)&id->local_addr;

	if (v6->sin6_family == AF_INET6 && ipv6_addr_type(&v6->sin6_addr) & IPV6_ADDR_LINKLOCAL)
		return v6->sin6_scope_id;
	return 0;
}

/* The tag that the interface gives to packets with this TOS, or 0. */
static u16 vlan_tci_of(struct net_device *dev, u8 tos)
{
	if (!dev || !is_vlan_dev(dev))
		return 0;
	return vlan_dev_vlan_id(dev) | vlan_dev_get_egress_qos_mask(dev, rt_tos2priority(tos));
}

/* The same for the interface that has one of the id's addresses. */
static int own_vlan_tci(const struct iw_cm_id *id, const struct sockaddr_storage *own,
			struct net *net, u16 *vlan_tci)
{
	struct rdma_dev_addr addr = { .net = net, .bound_dev_if = scope_of(id) };
	int err = rdma_translate_ip((const struct sockaddr *)own, &addr);

	if (err)
		return err;
	guard(rcu)();
	*vlan_tci = vlan_tci_of(dev_get_by_index_rcu(net, addr.bound_dev_if), id->tos);
	return 0;
}

/* Also points `peer` to the peer's IP address. */
static struct dst_entry *route_of(const struct iw_cm_id *id, struct net *net, const void **peer)
{
	struct rdma_dev_addr own = { .net = net, .bound_dev_if = scope_of(id) };
	/* As in rdma_cm, the way out is the interface that has the source address. */
	int err = rdma_translate_ip((const struct sockaddr *)&id->local_addr, &own);
	const struct sockaddr_in *from = (const void *)&id->local_addr;
	const struct sockaddr_in *to = (const void *)&id->remote_addr;
	struct rtable *route;

	if (err)
		return ERR_PTR(err);
	if (IS_ENABLED(CONFIG_IPV6) && id->remote_addr.ss_family == AF_INET6) {
		const struct sockaddr_in6 *from6 = (const void *)from, *to6 = (const void *)to;
		struct flowi6 flow = {
			.flowi6_oif = own.bound_dev_if,
			.saddr = from6->sin6_addr,
			.daddr = to6->sin6_addr,
		};

		*peer = &to6->sin6_addr;
		return ip6_dst_lookup_flow(net, NULL, &flow, NULL);
	}
	*peer = &to->sin_addr;
	route = ip_route_output(net, to->sin_addr.s_addr, from->sin_addr.s_addr, 0, own.bound_dev_if,
				RT_SCOPE_UNIVERSE);
	return IS_ERR(route) ? ERR_CAST(route) : &route->dst;
}

/* rdma_cm has just resolved the neighbour, so there is no need to wait for it. */
static int next_hop_of(struct dst_entry *route, const void *peer, u8 *next_hop)
{
	struct neighbour *neighbour = dst_neigh_lookup(route, peer);
	char address[MAX_ADDR_LEN] = {};
	bool known;

	if (!neighbour)
		return -EHOSTUNREACH;
	known = READ_ONCE(neighbour->nud_state) & NUD_VALID;
	neigh_ha_snapshot(address, neighbour, neighbour->dev);
	memcpy(next_hop, address, ETH_ALEN);
	neigh_event_send(neighbour, NULL);
	neigh_release(neighbour);
	return known ? 0 : -EHOSTUNREACH;
}

int rs_rdma_iw_resolve(struct iw_cm_id *id, struct net_device *netdev, u8 *next_hop, u16 *vlan_tci)
{
	struct net *net = dev_net(netdev);
	const void *peer;
	struct dst_entry *route = route_of(id, net, &peer);
	bool to_self;
	int err = 0;

	if (IS_ERR(route))
		return PTR_ERR(route);
	scoped_guard(rcu) {
		to_self = dst_dev_rcu(route)->flags & IFF_LOOPBACK;
		if (!to_self) {
			*vlan_tci = vlan_tci_of(dst_dev_rcu(route), id->tos);
			err = next_hop_of(route, peer, next_hop);
		}
	}
	dst_release(route);
	if (!to_self)
		return err;
	memcpy(next_hop, netdev->dev_addr, ETH_ALEN);
	return own_vlan_tci(id, &id->remote_addr, net, vlan_tci);
}

int rs_rdma_iw_listen_vlan(struct iw_cm_id *id, struct net_device *netdev, u16 *vlan_tci)
{
	*vlan_tci = 0;
	if (inet_addr_is_any(&id->local_addr))
		return 0;
	return own_vlan_tci(id, &id->local_addr, dev_net(netdev), vlan_tci);
}
