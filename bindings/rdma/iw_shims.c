// SPDX-License-Identifier: GPL-2.0-only

/* Socket addresses, iw_cm's function pointers, address resolution and TCP ports, as plain functions. */

#include <linux/if_vlan.h>
#include <linux/inet.h>
#include <net/ip.h>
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

/* The port is at the same place in both families. */
static __be16 *port_of(const struct sockaddr_storage *address)
{
	return &((struct sockaddr_in *)address)->sin_port;
}

/* `mapped` is also set if iwpmd has refused the id a port. */
bool rs_rdma_iw_is_remapped(const struct iw_cm_id *id)
{
	return id->mapped && *port_of(&id->m_local_addr) != *port_of(&id->local_addr);
}

/* The lowest index above `after` among the interface and its VLANs, or 0. */
int rs_rdma_iw_next_interface(struct net_device *netdev, int after)
{
	int next = netdev->ifindex > after ? netdev->ifindex : 0;
	struct net_device *upper;
	struct list_head *iter;

	guard(rcu)();
	netdev_for_each_upper_dev_rcu(netdev, upper, iter) {
		if (is_vlan_dev(upper) && net_eq(dev_net_rcu(upper), dev_net_rcu(netdev)) &&
		    upper->ifindex > after && (!next || upper->ifindex < next))
			next = upper->ifindex;
	}
	return next;
}

/* A TCP socket in the interface's namespace, which it keeps alive. */
static struct socket *socket_for(const struct iw_cm_id *id, struct net_device *netdev)
{
	struct socket *socket;
	struct net *net;
	int err;

	scoped_guard(rcu)
		net = maybe_get_net(dev_net_rcu(netdev));
	if (!net)
		return ERR_PTR(-ENODEV);
	err = sock_create_kern(net, id->m_local_addr.ss_family, SOCK_STREAM, IPPROTO_TCP, &socket);
	if (!err) {
		sk_net_refcnt_upgrade(socket->sk);
		/* rdma_cm has checked the address, and also takes one that is still tentative. */
		inet_set_bit(FREEBIND, socket->sk);
	}
	put_net(net);
	return err ? ERR_PTR(err) : socket;
}

static int bind_to(struct socket *socket, struct sockaddr_storage *address)
{
	/* rdma_cm has checked the right to a low port, which the process may have dropped since. */
	bool is_checked = ntohs(*port_of(address)) < PROT_SOCK;

	scoped_with_creds(is_checked ? kernel_cred() : current_cred())
		return kernel_bind(socket, (struct sockaddr_unsized *)address, sizeof(*address));
}

static bool is_ephemeral(const struct socket *socket, const struct sockaddr_storage *address)
{
	int port = ntohs(*port_of(address)), low, high;

	inet_get_local_port_range(sock_net(socket->sk), &low, &high);
	return port >= low && port <= high;
}

bool rs_rdma_iw_is_net_admin(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
}

/* Whether a socket would keep a namespace alive that the calling task does not. */
bool rs_rdma_iw_is_in_foreign_net(struct net_device *netdev)
{
	struct net *net;

	guard(rcu)();
	net = dev_net_rcu(netdev);
	return !net_eq(net, &init_net) && !net_eq(net, current->nsproxy->net_ns);
}

struct socket *rs_rdma_iw_bind_listener(struct iw_cm_id *id, struct net_device *netdev, int ifindex,
					bool has_tcp_listener)
{
	struct socket *socket = socket_for(id, netdev);
	bool may_share;
	int err;

	if (IS_ERR(socket))
		return socket;
	socket->sk->sk_bound_dev_if = ifindex;
	socket->sk->sk_ipv6only = id->m_local_addr.ss_family == AF_INET6 && id->afonly;
	/* rdma_cm may pick the port of an outgoing TCP connection, which gets no SYNs. */
	may_share = !has_tcp_listener && is_ephemeral(socket, &id->m_local_addr);
	/* The connections of an earlier TCP server are no obstacle, but a later server must fail. */
	socket->sk->sk_reuse = may_share ? SK_FORCE_REUSE : SK_CAN_REUSE;
	err = bind_to(socket, &id->m_local_addr);
	if (err) {
		sock_release(socket);
		return ERR_PTR(err);
	}
	socket->sk->sk_reuse = SK_NO_REUSE;
	return socket;
}

struct socket *rs_rdma_iw_bind_caller(struct iw_cm_id *id, struct net_device *netdev)
{
	struct socket *socket = socket_for(id, netdev);
	struct sockaddr_storage address = id->m_local_addr;
	int err;

	if (IS_ERR(socket))
		return socket;
	if (!is_ephemeral(socket, &address)) {
		/* rdma_cm lets callers share a port. No process has this uid, so none can join. */
		socket->sk->sk_reuseport = true;
		socket->sk->sk_uid = INVALID_UID;
	}
	err = bind_to(socket, &address);
	if (err == -EADDRINUSE && is_ephemeral(socket, &address)) {
		*port_of(&address) = 0;
		err = bind_to(socket, &address);
	}
	if (err) {
		sock_release(socket);
		return ERR_PTR(err);
	}
	*port_of(&id->m_local_addr) = inet_sk(socket->sk)->inet_sport;
	return socket;
}

void rs_rdma_iw_release_port(struct socket *socket)
{
	sock_release(socket);
}
