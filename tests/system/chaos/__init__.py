"""A hub and four branches under seeded faults, and an observer that shares no code with them.

LAN === [hub] === carrier: VLANs === [north], [east] === their LANs
                  carrier: UDP   === [south], [west] === their LANs
"""
