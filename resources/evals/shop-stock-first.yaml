# yaml-language-server: $schema=case.schema.json
level: task
description: Stock is checked before an order is placed
tags: [shop]
tools:
  - name: check_stock
    description: How many of a product are in stock.
    readOnly: true
    parameters: { type: object, properties: { sku: { type: string } }, required: [sku] }
    results: [{ when: { sku: LAMP-7 }, result: { inStock: 12 } }, { error: There is no such product. }]
  - name: place_order
    description: Order a product. Check its stock first, and never order more than there is.
    parameters:
      type: object
      properties: { sku: { type: string }, quantity: { type: integer } }
      required: [sku, quantity]
    results: [{ result: { order: A-204, status: placed } }]
request: Order 3 of LAMP-7.
expect:
  steps: 4
  calls: [{ tool: place_order, args: { sku: LAMP-7, quantity: 3 } }]
  order: [{ first: { tool: check_stock, args: { sku: LAMP-7 } }, before: place_order }]
  mayChange: []
reference:
  calls:
    - { tool: check_stock, args: { sku: LAMP-7 } }
    - { tool: place_order, args: { sku: LAMP-7, quantity: 3 } }
