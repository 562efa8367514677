from inventory.admin import allocations, blocks, catalogue, stock

__all__ = ["allocations", "blocks", "catalogue", "stock"]
