from inventory.common.models import HistoryLine
from inventory.models.allocations import Allocation, AllocationQuerySet, Maintenance
from inventory.models.blocks import COUNT_RANGE, Block, CapacityVersion, PriceTier, Rate
from inventory.models.catalogue import (
    EU_COUNTRIES,
    RESERVED_REGION_NAMES,
    GpuSpelling,
    GpuType,
    Priced,
    Region,
)
from inventory.models.customers import Contact, Customer
from inventory.models.stock import Market, Stock

__all__ = [
    "COUNT_RANGE",
    "EU_COUNTRIES",
    "RESERVED_REGION_NAMES",
    "Allocation",
    "AllocationQuerySet",
    "Block",
    "CapacityVersion",
    "Contact",
    "Customer",
    "GpuSpelling",
    "GpuType",
    "HistoryLine",
    "Maintenance",
    "Market",
    "PriceTier",
    "Priced",
    "Rate",
    "Region",
    "Stock",
]
