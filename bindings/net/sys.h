/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RS_NET_SYS_H
#define RS_NET_SYS_H

#include <linux/crc32.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <linux/ptp_clock_kernel.h>
#include <net/dcbnl.h>
#include <net/devlink.h>
#include <net/netdev_queues.h>
#include <net/page_pool/types.h>
#include <net/pkt_cls.h>
#include <net/udp_tunnel.h>
#include <net/xdp.h>

static const u64 RS_NET_F_SG = NETIF_F_SG;
static const u64 RS_NET_F_HIGHDMA = NETIF_F_HIGHDMA;
static const u64 RS_NET_F_TX_CHECKSUM = NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM;
static const u64 RS_NET_F_RX_CHECKSUM = NETIF_F_RXCSUM;
static const u64 RS_NET_F_TSO = NETIF_F_TSO | NETIF_F_TSO6 | NETIF_F_TSO_ECN;
static const u64 RS_NET_F_RX_HASH = NETIF_F_RXHASH;
static const u64 RS_NET_F_TX_VLAN = NETIF_F_HW_VLAN_CTAG_TX;
static const u64 RS_NET_F_RX_VLAN = NETIF_F_HW_VLAN_CTAG_RX;
static const u64 RS_NET_F_VLAN_FILTER = NETIF_F_HW_VLAN_CTAG_FILTER;
static const u64 RS_NET_F_GRO = NETIF_F_GRO;
static const u64 RS_NET_F_GRO_HW = NETIF_F_GRO_HW;
static const u64 RS_NET_F_NTUPLE = NETIF_F_NTUPLE;
static const u64 RS_NET_F_TC = NETIF_F_HW_TC;
static const u64 RS_NET_F_TUNNELS = NETIF_F_GSO_UDP_TUNNEL | NETIF_F_GSO_UDP_TUNNEL_CSUM |
				    NETIF_F_GSO_GRE | NETIF_F_GSO_GRE_CSUM;
/* What can apply to the packet inside a tunnel. */
static const u64 RS_NET_F_INNER = NETIF_F_SG | NETIF_F_CSUM_MASK | NETIF_F_RXCSUM | NETIF_F_GSO_MASK;
static const u32 RS_NET_XDP_FEATURES = NETDEV_XDP_ACT_BASIC | NETDEV_XDP_ACT_REDIRECT |
				       NETDEV_XDP_ACT_NDO_XMIT | NETDEV_XDP_ACT_RX_SG;
static const u32 RS_NET_XDP_FLUSH = XDP_XMIT_FLUSH;
static const u32 RS_NET_XDP_HEADROOM = XDP_PACKET_HEADROOM;
/* NET_SKB_PAD, which is not a constant expression. */
static const u32 RS_NET_HEADROOM = MAX(32, L1_CACHE_BYTES);
static const u32 RS_NET_TAILROOM = SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
static const u32 RS_NET_MAX_SEGMENTS = MAX_SKB_FRAGS + 2;
static const size_t RS_NET_PRIVATE_OFFSET = offsetof(struct net_device, priv);
static const u8 RS_NET_TOEPLITZ = ETH_RSS_HASH_TOP;
static const u32 RS_NET_HASH_ADDRESSES = RXH_IP_SRC | RXH_IP_DST;
static const u32 RS_NET_HASH_PORTS = RXH_L4_B_0_1 | RXH_L4_B_2_3;
static const size_t RS_NET_MODE_WORDS = BITS_TO_LONGS(__ETHTOOL_LINK_MODE_MASK_NBITS);
static const u32 RS_NET_COALESCE_PARAMS = ETHTOOL_COALESCE_USECS | ETHTOOL_COALESCE_STATS_BLOCK_USECS;
static const u32 RS_NET_SOFTWARE_STAMPS = SOF_TIMESTAMPING_TX_SOFTWARE;
static const u32 RS_NET_HARDWARE_STAMPS = SOF_TIMESTAMPING_TX_HARDWARE | SOF_TIMESTAMPING_RX_HARDWARE |
					  SOF_TIMESTAMPING_RAW_HARDWARE;
static const u8 RS_NET_MQPRIO_OFFLOAD = TC_MQPRIO_HW_OFFLOAD_TCS;
static const u8 RS_NET_DCBX_IEEE = DCB_CAP_DCBX_VER_IEEE;
static const u8 RS_NET_DCBX_CEE = DCB_CAP_DCBX_VER_CEE;
static const u8 RS_NET_DCBX_STATIC = DCB_CAP_DCBX_STATIC;
static const u8 RS_NET_DCB_UNDEFINED = DCB_ATTR_VALUE_UNDEFINED;
static const u8 RS_NET_APP_ETHERTYPE = IEEE_8021QAZ_APP_SEL_ETHERTYPE;
static const u8 RS_NET_APP_STREAM = IEEE_8021QAZ_APP_SEL_STREAM;
static const u8 RS_NET_APP_DGRAM = IEEE_8021QAZ_APP_SEL_DGRAM;
static const u8 RS_NET_APP_ANY = IEEE_8021QAZ_APP_SEL_ANY;
static const u8 RS_NET_APP_CEE_ETHERTYPE = DCB_APP_IDTYPE_ETHTYPE;
static const u8 RS_NET_APP_CEE_PORT = DCB_APP_IDTYPE_PORTNUM;
static const u8 RS_NET_FEATURE_ON = DCB_FEATCFG_ENABLE;
static const u8 RS_NET_FEATURE_ERROR = DCB_FEATCFG_ERROR;
static const u8 RS_NET_FEATURE_WILLING = DCB_FEATCFG_WILLING;
static const u32 RS_NET_MSG_DRV = NETIF_MSG_DRV;
static const u32 RS_NET_MSG_LINK = NETIF_MSG_LINK;
static const u32 RS_NET_MSG_TX_ERR = NETIF_MSG_TX_ERR;
static const u32 RS_NET_MSG_INTR = NETIF_MSG_INTR;

/* What the bit fields and accessors of an outgoing sk_buff say. */
struct rs_net_skb_facts {
	void *head;
	const skb_frag_t *frags;
	u32 len;
	u32 head_len;
	u16 queue;
	u16 vlan;
	u16 mss;
	u8 frag_count;
	bool has_vlan;
	bool needs_checksum;
	bool is_tunnelled;
	bool wants_stamp;
};

/* The same for a TSO packet. */
struct rs_net_tso_facts {
	u32 headers;
	u16 frames;
	bool outer_checksum;
};

/* A length of zero means that the mapping has failed. */
struct rs_net_mapping {
	dma_addr_t addr;
	u32 len;
};

/* What goes into the bit fields of a received sk_buff. */
struct rs_net_rx_facts {
	u32 hash;
	enum pkt_hash_types hash_kind;
	u16 queue;
	u16 vlan;
	bool has_vlan;
	u8 checksums;
};

/* Where a frame lies in its buffer, before and after an XDP program. */
struct rs_net_xdp_extent {
	u32 start;
	u32 len;
	u32 metadata;
	struct xdp_frame *frame;
};

struct net_device *rs_net_alloc(struct device *parent, unsigned int tx, unsigned int rx);
void rs_net_set_mac(struct net_device *dev, const u8 *mac);
void rs_net_set_abilities(struct net_device *dev);
void rs_net_set_mtu(struct net_device *dev, unsigned int mtu);
unsigned int rs_net_flags(const struct net_device *dev);
bool rs_net_changes_uppers(struct net_device *dev, unsigned long event, void *info);
void rs_net_log(const struct net_device *dev, bool warning, const void *arguments);
const char *rs_net_module_version(void);
bool rs_net_is_kdump_kernel(void);

struct netdev_queue *rs_net_tx_queue(struct net_device *dev, unsigned int index);
void rs_net_tx_lock(struct netdev_queue *queue);
void rs_net_tx_unlock(struct netdev_queue *queue);
bool rs_net_tx_try_lock_atomic(struct netdev_queue *queue);
void rs_net_tx_unlock_atomic(struct netdev_queue *queue);
void rs_net_tx_stop(struct netdev_queue *queue);
void rs_net_tx_reset(struct netdev_queue *queue);
bool rs_net_tx_sent(struct netdev_queue *queue, struct sk_buff *skb);
void rs_net_tx_completed(struct netdev_queue *queue, unsigned int packets, unsigned int bytes);

void rs_net_skb_describe(const struct sk_buff *skb, struct rs_net_skb_facts *facts);
struct rs_net_tso_facts rs_net_skb_describe_tso(const struct sk_buff *skb);
int rs_net_skb_linearize(struct sk_buff *skb);
void rs_net_skb_free(struct sk_buff *skb, bool sent);
struct rs_net_mapping rs_net_map(struct device *dev, void *data, u32 len);
struct rs_net_mapping rs_net_map_frag(struct device *dev, const skb_frag_t *frag);
void rs_net_unmap(struct device *dev, dma_addr_t addr, u32 len);

struct page_pool *rs_net_pool_create(struct device *dev, unsigned int size, bool also_sends);
struct page *rs_net_pool_alloc(struct page_pool *pool, unsigned int size, unsigned int *offset,
			       dma_addr_t *addr);
void rs_net_sync_for_device(struct page_pool *pool, dma_addr_t addr, unsigned int len);
void rs_net_pool_put(struct page_pool *pool, struct page *page);
void rs_net_sync_for_cpu(struct page_pool *pool, dma_addr_t addr, unsigned int len);
struct sk_buff *rs_net_skb_build(struct page *page, unsigned int offset, unsigned int size,
				 unsigned int start, unsigned int len);
bool rs_net_skb_append(struct sk_buff *skb, struct page *page, unsigned int offset,
		       unsigned int len, unsigned int size);

void rs_net_napi_add(struct net_device *dev, struct napi_struct *napi,
		     int (*poll)(struct napi_struct *, int), int index);
void rs_net_napi_disable(struct napi_struct *napi);
void rs_net_napi_schedule(struct napi_struct *napi);
bool rs_net_napi_schedule_from_task(struct napi_struct *napi);
void rs_net_napi_set_irq(struct napi_struct *napi, int irq);
u32 rs_net_receive(struct napi_struct *napi, struct sk_buff *skb,
		   const struct rs_net_rx_facts *facts, const struct bpf_prog *program);

void rs_net_modes_add_speed(unsigned long *modes, u32 speed, enum ethtool_link_medium medium);
void rs_net_modes_add(unsigned long *modes, enum ethtool_link_mode_bit_indices mode);
void rs_net_modes_add_negotiation(unsigned long *modes, bool pause, bool asymmetric);
bool rs_net_modes_have_speed(const unsigned long *modes, u32 speed);

netdev_features_t rs_net_features_check(struct sk_buff *skb, netdev_features_t features,
					u32 vxlan_port, u32 geneve_port);
int rs_net_skb_set_joined(struct sk_buff *skb, u16 mss, u16 segments);
int rs_net_loop_frame(struct net_device *dev);
void rs_net_limit_cpu_map(struct net_device *dev, u16 queues);

u8 rs_net_classes(struct net_device *dev);
void rs_net_set_classes(struct net_device *dev, u8 classes, u16 queues);
int rs_net_bind_block(struct net_device *dev, struct flow_block_offload *request,
		      flow_setup_cb_t *callback);
bool rs_net_can_offload(struct net_device *dev, struct flow_cls_offload *request);
bool rs_net_flower_spec(const struct flow_cls_offload *request, struct ethtool_rx_flow_spec *spec);
bool rs_net_skb_flow(const struct sk_buff *skb, struct ethtool_rx_flow_spec *spec);
bool rs_net_may_expire_flow(struct net_device *dev, u16 queue, u32 flow, u16 filter);

int rs_net_xdp_register(struct xdp_rxq_info *info, struct net_device *dev, u16 queue,
			struct page_pool *pool);
enum xdp_action rs_net_xdp_run(struct bpf_prog *program, struct xdp_rxq_info *info,
			       struct page *page, unsigned int offset, unsigned int size,
			       struct rs_net_xdp_extent *extent);
void rs_net_xdp_release(struct bpf_prog *program);
u16 rs_net_xdp_queue(const struct net_device *dev);
void rs_net_skb_set_metadata(struct sk_buff *skb, u32 len);

struct ptp_clock *rs_net_clock_register(struct ptp_clock_info *info, struct device *parent,
					int *index);
void rs_net_clock_unregister(struct ptp_clock *clock);
void rs_net_skb_await_stamp(struct sk_buff *skb);
void rs_net_skb_report_sent(struct sk_buff *skb, u64 time);
void rs_net_skb_set_timestamp(struct sk_buff *skb, u64 time);

struct devlink *rs_net_devlink_alloc(const struct devlink_ops *ops, size_t size, struct device *dev);
void rs_net_explain(struct netlink_ext_ack *extack, const char *message);

#endif
