"""What the showcase's agents pretend to build: a small shop. A task is a title, requirements, a file and code."""

START = {
    "README.md": "# Larkspur\n\nThe API of a small plant shop.\n",
    "shop/catalog.py": '''"""Products and their prices."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    price: float


def find(products, sku):
    for product in products:
        if product.sku == sku:
            return product
    return None
''',
    "scripts/test": """#!/bin/sh
echo "collected 42 items"
sleep "$PACE"
if grep -qs 'int(amount' shop/tax.py; then
  echo "tests/test_tax.py ..F."
  echo ">       assert tax_on(1999, 'DE') == 380"
  echo "E       assert 379 == 380"
  echo "FAILED tests/test_tax.py::test_rounds_half_up"
  echo "1 failed, 41 passed in 2.31s"
  exit 1
fi
if grep -qs 'carrier_sdk' shop/labels.py; then
  echo "shop/labels.py:1: in <module>"
  echo "E   ModuleNotFoundError: No module named 'carrier_sdk'"
  echo "1 error in 0.42s"
  exit 2
fi
echo "42 passed in 2.18s"
""",
}

MONEY = '''"""Products and their prices."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    cents: int  # never a float: 0.1 + 0.2 is not 0.3

    @property
    def price(self) -> str:
        return f"{self.cents // 100}.{self.cents % 100:02}"


def find(products: list[Product], sku: str) -> Product | None:
    return next((each for each in products if each.sku == sku), None)
'''

CART = '''"""A customer's cart."""

from dataclasses import dataclass, field

from .catalog import Product

MOST_OF_ONE = 99


@dataclass
class Cart:
    lines: dict[Product, int] = field(default_factory=dict)

    def add(self, product: Product, quantity: int = 1) -> None:
        self.lines[product] = self.lines.get(product, 0) + quantity

    def remove(self, product: Product) -> None:
        del self.lines[product]

    @property
    def cents(self) -> int:
        return sum(product.cents * quantity for product, quantity in self.lines.items())
'''
FIXED_CART = CART.replace(
    "        self.lines[product] = self.lines.get(product, 0) + quantity\n",
    '        if quantity < 1:\n            raise ValueError("The quantity must be at least 1.")\n'
    "        self.lines[product] = min(MOST_OF_ONE, self.lines.get(product, 0) + quantity)\n",
).replace("del self.lines[product]", "self.lines.pop(product, None)")
CART_FINDINGS = [
    {
        "severity": "high",
        "path": "shop/cart.py",
        "line": 15,
        "message": "A negative quantity is accepted, so a customer can lower the total. MOST_OF_ONE is never applied.",
    },
    {"severity": "low", "path": "shop/cart.py", "line": 18, "message": "Removing a product twice raises KeyError."},
]

TAX = '''"""Value-added tax, by country."""

RATES = {"DE": 0.19, "FR": 0.20, "NL": 0.21}


def tax_on(amount: int, country: str) -> int:
    return int(amount * RATES.get(country, 0))
'''
FIXED_TAX = TAX.replace("int(amount *", "round(amount *")

COUPONS = '''"""Discount codes."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Coupon:
    code: str
    percent: int
    expires: date

    def apply(self, cents: int, today: date) -> int:
        if today > self.expires:
            raise ValueError(f"The code {self.code} has expired.")
        return cents - cents * self.percent // 100
'''
COUPON_FINDINGS = [
    {
        "severity": "low",
        "path": "shop/coupons.py",
        "line": 16,
        "message": "A percent over 100 makes the total negative.",
    }
]
LABELS = "import carrier_sdk\n\n\ndef label(order):\n    return carrier_sdk.print_label(order.address)\n"


def module(title, name):
    return (
        f'"""{title}."""\n\nfrom .store import Store\n\n\ndef {name}(store: Store, request: dict) -> dict:\n'
        f'    if not (customer := store.customer(request["customer"])):\n        return {{"status": 404}}\n'
        f'    with store.transaction():\n        result = store.{name}(customer, **request["fields"])\n'
        f'    return {{"status": 200, "body": result}}\n'
    )


# Each feature has a title, the features that it requires, and its tasks.
FINISHED = {
    "catalog": ("Product catalog", [], {
        "money": ("Keep prices in cents", [], "shop/catalog.py", MONEY),
        "listing": ("List products by category", ["money"], "shop/listing.py", None),
        "images": ("Serve product images", [], "shop/images.py", None),
    }),
    "cart": ("Shopping cart", ["catalog"], {
        "model": ("Add the cart and its totals", [], "shop/cart.py", CART),
        "routes": ("Add the cart's endpoints", ["model"], "shop/cart_routes.py", None),
    }),
    "accounts": ("Customer accounts", [], {
        "signup": ("Sign up with an email address", [], "shop/signup.py", None),
        "sessions": ("Keep sessions in a signed cookie", ["signup"], "shop/sessions.py", None),
        "reset": ("Reset a forgotten password", ["signup"], "shop/reset.py", None),
    }),
    "tax": ("VAT by country", [], {
        "rates": ("Work out VAT from a table of rates", [], "shop/tax.py", TAX),
        "invoice": ("Show VAT on invoices", ["rates"], "shop/invoice.py", None),
    }),
    "stock": ("Stock levels", ["catalog"], {
        "counts": ("Count stock for each product", [], "shop/stock.py", None),
        "alerts": ("Warn when stock runs low", ["counts"], "shop/alerts.py", None),
    }),
}  # fmt: skip
LIVE = {
    "wishlist": ("Wish lists", [], {
        "save": ("Save a product for later", [], "shop/wishlist.py", None),
    }),
    "coupons": ("Discount codes", [], {
        "model": ("Add coupons that expire", [], "shop/coupons.py", COUPONS),
        "redeem": ("Redeem a code at checkout", ["model"], "shop/redeem.py", None),
    }),
    "shipping": ("Shipping labels", [], {
        "zones": ("Price shipping by zone", [], "shop/zones.py", None),
        "labels": ("Print a label for an order", ["zones"], "shop/labels.py", LABELS),
    }),
    "checkout": ("Checkout and payment", [], {
        "orders": ("Turn a cart into an order", [], "shop/orders.py", None),
        "payment": ("Take payment by card", ["orders"], "shop/payment.py", None),
        "refunds": ("Refund an order", ["orders"], "shop/refunds.py", None),
        "webhooks": ("Handle the payment provider's webhooks", ["payment"], "shop/webhooks.py", None),
        "receipts": ("Email a receipt", ["webhooks"], "shop/receipts.py", None),
    }),
    "search": ("Product search", [], {
        "index": ("Index names and descriptions", [], "shop/index.py", None),
        "query": ("Rank results, and forgive typos", ["index"], "shop/search.py", None),
        "filters": ("Filter by price and light", ["index"], "shop/search.py", None),
    }),
    "history": ("Order history", ["checkout"], {
        "orders": ("List a customer's orders", [], "shop/history.py", None),
        "reorder": ("Order the same again", ["orders"], "shop/reorder.py", None),
    }),
}  # fmt: skip
HANDBOOK = {
    "care-guides": ("Plant care guides", [], {
        "pages": ("Render a guide for each plant", [], "site/guides.py", None),
        "feed": ("Publish new guides as a feed", ["pages"], "site/feed.py", None),
    }),
}  # fmt: skip
QUESTION = "Should a refund put the plants back in stock? Live plants may not be fit to sell again."
