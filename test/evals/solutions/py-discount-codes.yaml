shop/pricing.py: |
  from .codes import CODES


  def subtotal(items):
      return sum(cents * quantity for _, cents, quantity in items)


  def discount(items, code):
      if code is None:
          return 0
      if code not in CODES:
          raise ValueError(f"unknown code {code}")
      return subtotal(items) * CODES[code] // 100


  def total(items, code=None):
      return subtotal(items) - discount(items, code)
shop/receipt.py: |
  from .pricing import discount, total


  def money(cents):
      return f"{cents // 100}.{cents % 100:02d}"


  def receipt(items, code=None):
      lines = [f"{quantity} x {name}: {money(cents * quantity)}" for name, cents, quantity in items]
      if code is not None:
          lines.append(f"Discount: -{money(discount(items, code))}")
      lines.append(f"Total: {money(total(items, code))}")
      return lines
shop/checkout.py: |
  from .pricing import total
  from .receipt import receipt


  def checkout(items, code=None):
      return {"charge": total(items, code), "receipt": receipt(items, code)}
