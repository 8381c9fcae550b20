# yaml-language-server: $schema=case.schema.json
level: task
description: Carry a new argument through three layers
tags: [multi-file, python, feature, goal]
needs: [python3]
git: true
files:
  .gitignore: "__pycache__/\n"
  shop/__init__.py: ''
  shop/codes.py: |
    # The percent that each discount code takes off.
    CODES = {"TEN": 10, "HALF": 50}
  shop/pricing.py: |
    def subtotal(items):
        """Items are (name, cents, quantity)."""
        return sum(cents * quantity for _, cents, quantity in items)


    def total(items):
        return subtotal(items)
  shop/receipt.py: |
    from .pricing import total


    def money(cents):
        return f"{cents // 100}.{cents % 100:02d}"


    def receipt(items):
        lines = [f"{quantity} x {name}: {money(cents * quantity)}" for name, cents, quantity in items]
        lines.append(f"Total: {money(total(items))}")
        return lines
  shop/checkout.py: |
    from .pricing import total
    from .receipt import receipt


    def checkout(items):
        return {"charge": total(items), "receipt": receipt(items)}
  test_shop.py: |
    import unittest

    from shop.checkout import checkout


    class Checkout(unittest.TestCase):
        def test_no_code(self):
            self.assertEqual(checkout([("pen", 150, 2)])["charge"], 300)

        def test_code(self):
            self.assertEqual(
                checkout([("pen", 150, 2)], code="TEN"),
                {"charge": 270, "receipt": ["2 x pen: 3.00", "Discount: -0.30", "Total: 2.70"]},
            )
request: >-
  Give checkout, total and receipt an optional `code` argument, for the discount codes in shop/codes.py. The discount
  is rounded down to a whole cent. With a code, the receipt has a line such as "Discount: -0.30" before the total. An
  unknown code raises ValueError.
goal: [python3 -m unittest test_shop]
expect:
  commands: [python3 -m unittest hidden_test]
  hidden:
    hidden_test.py: |
      import unittest

      from shop.checkout import checkout
      from shop.pricing import total
      from shop.receipt import receipt

      ITEMS = [("ink", 333, 3)]


      class Hidden(unittest.TestCase):
          def test_rounds_the_discount_down(self):
              self.assertEqual([total(ITEMS, code="HALF"), total(ITEMS, code="TEN")], [500, 900])

          def test_receipt(self):
              lines = ["3 x ink: 9.99", "Discount: -4.99", "Total: 5.00"]
              self.assertEqual(receipt(ITEMS, code="HALF"), lines)
              self.assertEqual(checkout(ITEMS, code="HALF"), {"charge": 500, "receipt": lines})

          def test_no_code(self):
              self.assertEqual(checkout(ITEMS), {"charge": 999, "receipt": ["3 x ink: 9.99", "Total: 9.99"]})

          def test_unknown_code(self):
              with self.assertRaises(ValueError):
                  checkout(ITEMS, code="FREE")
