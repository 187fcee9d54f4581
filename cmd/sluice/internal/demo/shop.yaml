queues:
  orders:
    team: shop
    priority: 'body.total > 300 ? 10 : 0'
    replaySeconds: 3600
    monitor:
      intervalSeconds: 5
      trackHistory: true
      backlog: {warn: 60, alert: 120}
  emails:
    team: growth
    monitor:
      intervalSeconds: 5
      trackHistory: true
      backlog: {warn: 40, alert: 400}
  invoices:
    team: finance
    ordered: true
    encrypted: true
  thumbnails:
    team: shop
    children: 2
  exports:
    team: finance
    active: false
    monitor:
      intervalSeconds: 5
      trackHistory: true
      ageSeconds: {warn: 1800, alert: 3600}
  reminders:
    team: growth
    shared: true
    delaySeconds: 86400
topics:
  orders.paid:
    team: shop
    subscriptions:
      emails:
      invoices:
        filter: body.total > 200
