// SPDX-License-Identifier: GPL-2.0-only
/* The stack's macros and inline functions for tunnels, aggregation, flows, XDP and PTP. */

#include <linux/bpf_trace.h>
#include <linux/cpu_rmap.h>
#include <linux/filter.h>
#include <linux/if_vlan.h>
#include <net/gre.h>
#include <net/gro.h>
#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "sys.h"

/* From the outer UDP header to the inner Ethernet header: GENEVE with 32 bytes of options. */
#define LONGEST_UDP_TUNNEL 48

static bool is_known_tunnel(const struct sk_buff *skb, u32 vxlan_port, u32 geneve_port)
{
	u8 inner_version = inner_ip_hdr(skb)->version, protocol;
	__be16 payload;
	u16 port;

	switch (vlan_get_protocol(skb)) {
	case htons(ETH_P_IP):
		protocol = ip_hdr(skb)->protocol;
		break;
	case htons(ETH_P_IPV6):
		protocol = ipv6_hdr(skb)->nexthdr;
		break;
	default:
		return false;
	}
	if (inner_version != 4 &&
	    (inner_version != 6 || skb_inner_network_header_len(skb) != sizeof(struct ipv6hdr)))
		return false;

	switch (protocol) {
	case IPPROTO_GRE:
		payload = ((struct gre_base_hdr *)skb_transport_header(skb))->protocol;
		return payload == htons(ETH_P_TEB) || payload == htons(ETH_P_IP) ||
		       payload == htons(ETH_P_IPV6);
	case IPPROTO_UDP:
		port = ntohs(udp_hdr(skb)->dest);
		return port && (port == vxlan_port || port == geneve_port) &&
		       skb->inner_protocol_type == ENCAP_TYPE_ETHER &&
		       skb->inner_protocol == htons(ETH_P_TEB) &&
		       skb_inner_mac_header(skb) - skb_transport_header(skb) <= LONGEST_UDP_TUNNEL;
	default:
		return false;
	}
}

netdev_features_t rs_net_features_check(struct sk_buff *skb, netdev_features_t features,
					u32 vxlan_port, u32 geneve_port)
{
	if (skb->encapsulation && skb->ip_summed == CHECKSUM_PARTIAL &&
	    !is_known_tunnel(skb, vxlan_port, geneve_port))
		features &= ~(NETIF_F_CSUM_MASK | NETIF_F_GSO_MASK);
	return vlan_features_check(skb, features);
}

/* Marks a frame as made of TCP segments. The device has written its headers, so check them. */
int rs_net_skb_set_joined(struct sk_buff *skb, u16 mss, u16 segments)
{
	bool ipv6 = ((struct ethhdr *)skb->data)->h_proto == htons(ETH_P_IPV6);
	unsigned int tcp = ETH_HLEN + (ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr));
	unsigned int len = skb->len - tcp;

	if (!skb->data_len)
		return 0;
	if (!mss || skb_headlen(skb) < tcp + sizeof(struct tcphdr))
		return -EINVAL;
	skb_set_network_header(skb, ETH_HLEN);
	skb_set_transport_header(skb, tcp);
	if (ipv6)
		tcp_hdr(skb)->check =
			~tcp_v6_check(len, &ipv6_hdr(skb)->saddr, &ipv6_hdr(skb)->daddr, 0);
	else
		tcp_hdr(skb)->check = ~tcp_v4_check(len, ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, 0);
	skb_shinfo(skb)->gso_type = ipv6 ? SKB_GSO_TCPV6 : SKB_GSO_TCPV4;
	skb_shinfo(skb)->gso_size = mss;
	NAPI_GRO_CB(skb)->count = segments;
	tcp_gro_complete(skb);
	return 0;
}

struct loop_test {
	struct packet_type type;
	struct completion arrived;
	unsigned int len;
};

static int loop_receive(struct sk_buff *skb, struct net_device *dev, struct packet_type *type,
			struct net_device *origin)
{
	struct loop_test *test = container_of(type, struct loop_test, type);
	bool whole = skb->protocol == htons(ETH_P_LOOPBACK) && skb->pkt_type != PACKET_OUTGOING &&
		     skb_headlen(skb) >= test->len;

	for (unsigned int i = 0; whole && i < test->len; i++)
		whole = skb->data[i] == (u8)i;
	if (whole)
		complete(&test->arrived);
	consume_skb(skb);
	return 0;
}

/* It listens as a tap, ahead of a bridge, and sends whether or not there is a carrier. */
int rs_net_loop_frame(struct net_device *dev)
{
	struct loop_test test = {
		.type = { .type = htons(ETH_P_ALL), .dev = dev, .func = loop_receive },
		.len = min(READ_ONCE(dev->mtu), ETH_DATA_LEN),
	};
	struct sk_buff *skb = netdev_alloc_skb(dev, ETH_HLEN + test.len);
	struct netdev_queue *queue = netdev_get_tx_queue(dev, 0);
	bool arrived;

	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, ETH_HLEN);
	for (unsigned int i = 0; i < test.len; i++)
		skb_put_u8(skb, i);
	eth_header(skb, dev, ETH_P_LOOPBACK, dev->dev_addr, NULL, skb->len);
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, ETH_HLEN);
	skb->protocol = htons(ETH_P_LOOPBACK);

	init_completion(&test.arrived);
	dev_add_pack(&test.type);
	__netif_tx_lock_bh(queue);
	netdev_start_xmit(skb, dev, queue, false);
	__netif_tx_unlock_bh(queue);
	arrived = wait_for_completion_timeout(&test.arrived, HZ);
	dev_remove_pack(&test.type);
	return arrived ? 0 : -ETIMEDOUT;
}

u8 rs_net_classes(struct net_device *dev)
{
	return max(netdev_get_num_tc(dev), 0);
}

void rs_net_set_classes(struct net_device *dev, u8 classes, u16 queues)
{
	netdev_set_num_tc(dev, classes);
	for (u8 class = 0; class < classes; class++)
		netdev_set_tc_queue(dev, class, queues, class * queues);
}

int rs_net_bind_block(struct net_device *dev, struct flow_block_offload *request,
		      flow_setup_cb_t *callback)
{
	static LIST_HEAD(blocks);
	static DEFINE_MUTEX(lock);

	/* nftables calls without RTNL. */
	guard(mutex)(&lock);
	return flow_block_cb_setup_simple(request, &blocks, callback, dev, dev, true);
}

bool rs_net_can_offload(struct net_device *dev, struct flow_cls_offload *request)
{
	/* A rule must be able to go after the feature has been turned off. */
	return request->command == FLOW_CLS_DESTROY ||
	       tc_cls_can_offload_and_chain0(dev, &request->common);
}

/* Lays out a key, or its mask, as ethtool does. Other protocols leave the kind of flow unset. */
static void put_flow(struct ethtool_rx_flow_spec *spec, bool mask, __be16 network, u8 transport,
		     const void *addresses, const struct flow_dissector_key_ports *ports)
{
	u8 *bytes = mask ? spec->m_u.hdata : spec->h_u.hdata;
	bool ipv6 = network == htons(ETH_P_IPV6);
	size_t len = 2 * (ipv6 ? sizeof(struct in6_addr) : sizeof(__be32));

	if (!ipv6 && network != htons(ETH_P_IP))
		return;
	if (transport == IPPROTO_TCP)
		spec->flow_type = ipv6 ? TCP_V6_FLOW : TCP_V4_FLOW;
	else if (transport == IPPROTO_UDP)
		spec->flow_type = ipv6 ? UDP_V6_FLOW : UDP_V4_FLOW;
	if (addresses)
		memcpy(bytes, addresses, len);
	if (ports)
		memcpy(bytes + len, ports, sizeof(*ports));
}

static void *flower_key(const struct flow_rule *rule, enum flow_dissector_key_id id, bool mask)
{
	const struct flow_match *match = &rule->match;

	if (!flow_rule_match_key(rule, id))
		return NULL;
	return skb_flow_dissector_target(match->dissector, id, mask ? match->mask : match->key);
}

/* Fails for a rule that does anything but drop, or that looks at other fields. */
bool rs_net_flower_spec(const struct flow_cls_offload *request, struct ethtool_rx_flow_spec *spec)
{
	const u64 known = BIT_ULL(FLOW_DISSECTOR_KEY_CONTROL) | BIT_ULL(FLOW_DISSECTOR_KEY_BASIC) |
			  BIT_ULL(FLOW_DISSECTOR_KEY_IPV4_ADDRS) |
			  BIT_ULL(FLOW_DISSECTOR_KEY_IPV6_ADDRS) | BIT_ULL(FLOW_DISSECTOR_KEY_PORTS);
	struct flow_rule *rule = request->rule;
	const struct flow_dissector_key_basic *basic = flower_key(rule, FLOW_DISSECTOR_KEY_BASIC, false);
	__be16 network = request->common.protocol;
	enum flow_dissector_key_id addresses = network == htons(ETH_P_IPV6) ?
		FLOW_DISSECTOR_KEY_IPV6_ADDRS : FLOW_DISSECTOR_KEY_IPV4_ADDRS;

	if (!basic || rule->match.dissector->used_keys & ~known ||
	    flow_rule_match_has_control_flags(rule, NULL) ||
	    !flow_offload_has_one_action(&rule->action) ||
	    rule->action.entries[0].id != FLOW_ACTION_DROP ||
	    !flow_action_basic_hw_stats_check(&rule->action, NULL))
		return false;
	for (int mask = 0; mask < 2; mask++)
		put_flow(spec, mask, network, basic->ip_proto, flower_key(rule, addresses, mask),
			 flower_key(rule, FLOW_DISSECTOR_KEY_PORTS, mask));
	return true;
}

bool rs_net_skb_flow(const struct sk_buff *skb, struct ethtool_rx_flow_spec *spec)
{
	struct flow_keys keys, ones;

	if (!skb_flow_dissect_flow_keys(skb, &keys, 0) ||
	    keys.control.flags & (FLOW_DIS_IS_FRAGMENT | FLOW_DIS_ENCAPSULATION))
		return false;
	memset(&ones, 0xff, sizeof(ones));
	put_flow(spec, false, keys.basic.n_proto, keys.basic.ip_proto, &keys.addrs, &keys.ports);
	put_flow(spec, true, keys.basic.n_proto, keys.basic.ip_proto, &ones.addrs, &ones.ports);
	return true;
}

bool rs_net_may_expire_flow(struct net_device *dev, u16 queue, u32 flow, u16 filter)
{
#ifdef CONFIG_RFS_ACCEL
	return rps_may_expire_flow(dev, queue, flow, filter);
#else
	return true;
#endif
}

/* The map is made for the most queues, and follows only changes of an interrupt's affinity. */
void rs_net_limit_cpu_map(struct net_device *dev, u16 queues)
{
#ifdef CONFIG_RFS_ACCEL
	struct cpu_rmap *map = dev->rx_cpu_rmap;
	unsigned int cpu;

	if (!map || !queues)
		return;
	for_each_possible_cpu(cpu) {
		if (map->near[cpu].index >= queues || map->near[cpu].dist == CPU_RMAP_DIST_INF) {
			map->near[cpu].index = cpu % queues;
			map->near[cpu].dist = CPU_RMAP_DIST_INF;
		}
	}
#endif
}

int rs_net_xdp_register(struct xdp_rxq_info *info, struct net_device *dev, u16 queue,
			struct page_pool *pool)
{
	int error = xdp_rxq_info_reg(info, dev, queue, 0);

	if (error)
		return error;
	error = xdp_rxq_info_reg_mem_model(info, MEM_TYPE_PAGE_POOL, pool);
	if (error)
		xdp_rxq_info_unreg(info);
	return error;
}

/* Gives XDP_DROP for whatever has gone wrong. */
enum xdp_action rs_net_xdp_run(struct bpf_prog *program, struct xdp_rxq_info *info,
			       struct page *page, unsigned int offset, unsigned int size,
			       struct rs_net_xdp_extent *extent)
{
	struct xdp_buff xdp;
	u32 action;

	if (!program)
		return XDP_PASS;
	xdp_init_buff(&xdp, size, info);
	xdp_prepare_buff(&xdp, page_address(page) + offset, extent->start, extent->len, true);
	action = bpf_prog_run_xdp(program, &xdp);
	switch (action) {
	case XDP_PASS:
		extent->start = xdp.data - xdp.data_hard_start;
		extent->len = xdp.data_end - xdp.data;
		extent->metadata = xdp.data - xdp.data_meta;
		return action;
	case XDP_DROP:
		return action;
	case XDP_TX:
		extent->start = xdp.data - xdp.data_hard_start;
		extent->len = xdp.data_end - xdp.data;
		extent->frame = xdp_convert_buff_to_frame(&xdp);
		if (extent->frame)
			return action;
		break;
	case XDP_REDIRECT:
		if (!xdp_do_redirect(info->dev, &xdp, program))
			return action;
		break;
	case XDP_ABORTED:
		break;
	default:
		bpf_warn_invalid_xdp_action(info->dev, program, action);
	}
	trace_xdp_exception(info->dev, program, action);
	return XDP_DROP;
}

void rs_net_xdp_release(struct bpf_prog *program)
{
	if (program)
		bpf_prog_put(program);
}

/* The first transmit queue of this CPU's channel. */
u16 rs_net_xdp_queue(const struct net_device *dev)
{
	return smp_processor_id() % READ_ONCE(dev->real_num_rx_queues);
}

void rs_net_skb_set_metadata(struct sk_buff *skb, u32 len)
{
	skb_metadata_set(skb, len);
}

struct ptp_clock *rs_net_clock_register(struct ptp_clock_info *info, struct device *parent,
					int *index)
{
	struct ptp_clock *clock;

	info->owner = THIS_MODULE;
	strscpy(info->name, dev_name(parent));
	clock = ptp_clock_register(info, parent);
	if (!IS_ERR_OR_NULL(clock))
		*index = ptp_clock_index(clock);
	return clock;
}

void rs_net_clock_unregister(struct ptp_clock *clock)
{
	ptp_clock_unregister(clock);
}

void rs_net_skb_await_stamp(struct sk_buff *skb)
{
	skb_shinfo(skb_get(skb))->tx_flags |= SKBTX_IN_PROGRESS;
}

void rs_net_skb_report_sent(struct sk_buff *skb, u64 time)
{
	struct skb_shared_hwtstamps stamps = { .hwtstamp = ns_to_ktime(time) };

	skb_tstamp_tx(skb, &stamps);
}

void rs_net_skb_set_timestamp(struct sk_buff *skb, u64 time)
{
	skb_hwtstamps(skb)->hwtstamp = ns_to_ktime(time);
}
