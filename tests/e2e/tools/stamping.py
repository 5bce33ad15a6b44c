# SPDX-License-Identifier: GPL-2.0-only
"""Has an interface stamp the PTP version 2 events that it sends and receives."""

import array
import fcntl
import socket
import struct
import sys

SIOCSHWTSTAMP = 0x89B0
HWTSTAMP_TX_ON, HWTSTAMP_FILTER_PTP_V2_EVENT = 1, 12

config = array.array("i", [0, HWTSTAMP_TX_ON, HWTSTAMP_FILTER_PTP_V2_EVENT])
request = struct.pack("16sP16x", sys.argv[1].encode(), config.buffer_info()[0])
fcntl.ioctl(socket.socket(), SIOCSHWTSTAMP, request)
