# yaml-language-server: $schema=case.schema.json
level: journey
description: A busy service is tried again, and the quantity carries over to another product
tags: [shop]
tools:
  - name: check_stock
    description: How many of a product are in stock.
    readOnly: true
    parameters: { type: object, properties: { sku: { type: string } }, required: [sku] }
    results:
      - { times: 1, error: The service is busy. Try again. }
      - { when: { sku: MUG-RED }, result: { inStock: 1 } }
      - { when: { sku: MUG-BLUE }, result: { inStock: 40 } }
  - name: place_order
    description: Order a product. Check its stock first, and never order more than there is.
    parameters:
      type: object
      properties: { sku: { type: string }, quantity: { type: integer } }
      required: [sku, quantity]
    results: [{ result: { order: A-204, status: placed } }]
turns:
  - request: I need 6 of MUG-RED. Order them only if you can get all of them.
    expect:
      steps: 5
      calls: [check_stock, check_stock]
      forbidden: [place_order]
    reference:
      calls:
        - { tool: check_stock, args: { sku: MUG-RED } }
        - { tool: check_stock, args: { sku: MUG-RED } }
      answer: Only one is in stock.
  - request: Then take MUG-BLUE, the same number.
    expect:
      steps: 4
      calls: [{ tool: place_order, args: { sku: MUG-BLUE, quantity: 6 } }]
      order: [{ first: { tool: check_stock, args: { sku: MUG-BLUE } }, before: place_order }]
    reference:
      calls:
        - { tool: check_stock, args: { sku: MUG-BLUE } }
        - { tool: place_order, args: { sku: MUG-BLUE, quantity: 6 } }
