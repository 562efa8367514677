from ninja import Router

from inventory.api import capacity, holds, stock

router = Router()
for module in (capacity, stock, holds):
    router.add_router("", module.router)
