components:
  schemas:
    AckRequest:
      additionalProperties: false
      properties:
        outcome:
          description: done by default.
          enum:
            - done
            - cancel
            - release
            - extend
            - expire
          type: string
        reason:
          description: "cancel and expire: the error, kept for the dead letter."
          type: string
        receipts:
          items:
            type: string
          type: array
        seconds:
          description: "cancel and release: when to deliver again. extend: the new lease, from now."
          format: int64
          type:
            - integer
            - "null"
      required:
        - receipts
      type: object
    AckResult:
      additionalProperties: false
      properties:
        results:
          items:
            enum:
              - ok
              - gone
              - lost
            type: string
          type: array
      required:
        - results
      type: object
    Activity:
      additionalProperties: false
      properties:
        consumed:
          items:
            format: int64
            type: integer
          type: array
        from:
          description: The start of the first step. The last step is still running.
          format: date-time
          type: string
        stepSeconds:
          format: int64
          type: integer
        total:
          format: int64
          type: integer
      required:
        - from
        - stepSeconds
        - consumed
        - total
      type: object
    Alert:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        cause:
          enum:
            - backlog
            - connection
            - age
            - idle
            - expired
            - alarm
          type: string
        id:
          type: string
        kind:
          enum:
            - queue
            - topic
          type: string
        level:
          enum:
            - ok
            - warning
            - alert
          type: string
        notifications:
          description: One for each rule that matched.
          items:
            $ref: "#/components/schemas/Notification"
          type: array
        previous:
          enum:
            - ok
            - warning
            - alert
          type: string
        project:
          type: string
        queue:
          description: The queue or topic. Empty for an alarm of the deployment.
          type: string
        team:
          type: string
        text:
          type: string
      required:
        - id
        - project
        - queue
        - level
        - cause
        - text
        - at
      type: object
    AuditEntry:
      additionalProperties: false
      properties:
        action:
          description: Such as queue.purge, topic.edit or key.revoke.
          type: string
        at:
          format: date-time
          type: string
        detail:
          description: Such as the settings given or the number of messages.
          type: string
        keyId:
          type: string
        keyName:
          type: string
        target:
          description: The name of what was acted on.
          type: string
      required:
        - at
        - keyId
        - keyName
        - action
        - target
      type: object
    Backoff:
      additionalProperties: false
      properties:
        max:
          format: int64
          type: integer
        min:
          format: int64
          type: integer
      required:
        - min
        - max
      type: object
    Dead:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        deliveries:
          format: int64
          type: integer
        detail:
          description: The last reason that a consumer gave.
          type: string
        id:
          description: Its id in that queue.
          type: string
        publishedAt:
          format: date-time
          type: string
        queue:
          type: string
        reason:
          enum:
            - max_deliveries
            - max_cancels
            - time_limit
            - forced_expire
          type: string
      required:
        - reason
        - queue
        - id
        - deliveries
        - publishedAt
        - at
      type: object
    Destination:
      additionalProperties: false
      properties:
        active:
          description: False takes publishes and leases nothing.
          type: boolean
        backoffSeconds:
          $ref: "#/components/schemas/Backoff"
        base:
          description: "On a child: its base queue."
          type: string
        capacity:
          description: Refuse publishes beyond this many pending messages.
          format: int64
          type: integer
        children:
          description: 1 is the base alone; 2, 4, 8, 16, 32 or 64 add {name}01 and so on.
          format: int64
          type: integer
        createdAt:
          format: date-time
          type: string
        deadLetterOf:
          description: "On a dead-letter queue that made itself: its queue."
          type: string
        deadLetterQueue:
          description: "{name}.dead by default, which is made with the queue."
          type: string
        dedupSeconds:
          description: Also the idempotency window. 300 by default; up to 7 days.
          format: int64
          type: integer
        delaySeconds:
          description: The delay of a message that names none.
          format: int64
          type: integer
        delivery:
          enum:
            - at-least-once
            - at-most-once
          type: string
        encrypted:
          type: boolean
        expireSeconds:
          description: Dead-letter messages this long after their publish.
          format: int64
          type: integer
        kind:
          enum:
            - queue
            - topic
          type: string
        leaseSeconds:
          description: 70 by default; at most 43,200.
          format: int64
          type: integer
        maxBacklog:
          description: The most that one consumer may hold.
          format: int64
          type: integer
        maxCancels:
          description: 0, the default, is no limit.
          format: int64
          type: integer
        maxDeliveries:
          description: 10 by default; 0 is no limit.
          format: int64
          type: integer
        monitor:
          $ref: "#/components/schemas/Monitor"
        name:
          type: string
        onExpire:
          additionalProperties:
            $ref: "#/components/schemas/Expiry"
          description: What to do instead, by reason.
          type: object
        ordered:
          description: Strict order per key.
          type: boolean
        priority:
          description: A CEL expression that gives each message its priority.
          type: string
        project:
          type: string
        replaySeconds:
          description: Keep acked messages this long.
          format: int64
          type: integer
        shared:
          description: Let other projects' keys publish and consume.
          type: boolean
        team:
          type: string
      required:
        - name
        - project
        - kind
        - createdAt
        - leaseSeconds
        - delivery
        - maxDeliveries
        - maxCancels
        - backoffSeconds
        - dedupSeconds
        - children
        - active
        - shared
        - encrypted
        - ordered
        - team
      type: object
    Error:
      additionalProperties: false
      properties:
        code:
          description: A stable code to branch on.
          type: string
        detail:
          description: The cause and the remedy, for a person.
          type: string
        field:
          description: The path of the field at fault, if one is.
          type: string
        status:
          description: The HTTP status.
          format: int64
          type: integer
      required:
        - status
        - code
        - detail
      type: object
    Expiry:
      additionalProperties: false
      properties:
        alert:
          description: Also raise an alert.
          type: boolean
        discard:
          type: boolean
        queue:
          type: string
        topic:
          type: string
      type: object
    Group:
      additionalProperties: false
      properties:
        count:
          format: int64
          type: integer
        key:
          items: {}
          type: array
        max:
          items: {}
          type: array
        min:
          items: {}
          type: array
        sum:
          items: {}
          type: array
      required:
        - key
        - count
      type: object
    History:
      additionalProperties: false
      properties:
        days:
          format: int64
          type: integer
        items:
          items:
            $ref: "#/components/schemas/Sample"
          type: array
        stepSeconds:
          description: The stretch that a point stands for; 0 if each is a single poll.
          format: int64
          type: integer
      required:
        - items
        - days
        - stepSeconds
      type: object
    Key:
      additionalProperties: false
      properties:
        createdAt:
          format: date-time
          type: string
        deploymentAdmin:
          description: True of the deployment's admin key, which may do everything in every project.
          type: boolean
        id:
          description: Also the access key id of an SQS client.
          type: string
        name:
          type: string
        project:
          type: string
        queues:
          description: The pattern that it is limited to.
          type: string
        role:
          enum:
            - admin
            - publisher
            - consumer
            - viewer
          type: string
      required:
        - id
        - name
        - project
        - role
      type: object
    KeyEdit:
      additionalProperties: false
      properties:
        queues:
          description: A pattern; the empty string lifts the limit.
          type:
            - string
            - "null"
        role:
          enum:
            - admin
            - publisher
            - consumer
            - viewer
          type: string
      type: object
    KeyRequest:
      additionalProperties: false
      properties:
        name:
          type: string
        queues:
          description: Limit it to the queues and topics whose names fit this pattern, in which * matches any run of characters.
          type: string
        role:
          enum:
            - admin
            - publisher
            - consumer
            - viewer
          type: string
      required:
        - name
        - role
      type: object
    LeaseRequest:
      additionalProperties: false
      properties:
        children:
          description: Lease from the base and all its children.
          type: boolean
        consumer:
          description: Whose backlog this counts against; the key's name by default.
          type: string
        cursor:
          description: From an earlier lease with the same filter.
          type: string
        filter:
          description: A CEL expression that a message must match.
          type: string
        leaseSeconds:
          description: Up to 43,200; the queue's by default.
          format: int64
          type: integer
        max:
          description: 1 to 1,000; 1 by default.
          format: int64
          type: integer
        maxBacklog:
          description: The most that this consumer may hold at once.
          format: int64
          type: integer
        select:
          description: Return only these fields of the body, as dotted paths.
          items:
            type: string
          type: array
        waitSeconds:
          description: How long to wait for a message, up to 20.
          format: int64
          type: integer
      type: object
    LeaseResult:
      additionalProperties: false
      properties:
        cursor:
          description: "With a filter: present while messages remain unexamined."
          type: string
        messages:
          items:
            $ref: "#/components/schemas/Message"
          type: array
      required:
        - messages
      type: object
    ListAlert:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/Alert"
          type: array
      required:
        - items
      type: object
    ListAuditEntry:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/AuditEntry"
          type: array
      required:
        - items
      type: object
    ListKey:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/Key"
          type: array
      required:
        - items
      type: object
    ListListed:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/Listed"
          type: array
      required:
        - items
      type: object
    ListMessage:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/Message"
          type: array
      required:
        - items
      type: object
    ListNotificationRule:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/NotificationRule"
          type: array
      required:
        - items
      type: object
    ListProject:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/Project"
          type: array
      required:
        - items
      type: object
    ListSample:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/Sample"
          type: array
      required:
        - items
      type: object
    ListSavedView:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/SavedView"
          type: array
      required:
        - items
      type: object
    ListSubscription:
      additionalProperties: false
      properties:
        cursor:
          description: Present only while more remains.
          type: string
        items:
          items:
            $ref: "#/components/schemas/Subscription"
          type: array
      required:
        - items
      type: object
    Listed:
      additionalProperties: false
      properties:
        active:
          description: False takes publishes and leases nothing.
          type: boolean
        backoffSeconds:
          $ref: "#/components/schemas/Backoff"
        base:
          description: "On a child: its base queue."
          type: string
        capacity:
          description: Refuse publishes beyond this many pending messages.
          format: int64
          type: integer
        children:
          description: 1 is the base alone; 2, 4, 8, 16, 32 or 64 add {name}01 and so on.
          format: int64
          type: integer
        createdAt:
          format: date-time
          type: string
        deadLetterOf:
          description: "On a dead-letter queue that made itself: its queue."
          type: string
        deadLetterQueue:
          description: "{name}.dead by default, which is made with the queue."
          type: string
        dedupSeconds:
          description: Also the idempotency window. 300 by default; up to 7 days.
          format: int64
          type: integer
        delaySeconds:
          description: The delay of a message that names none.
          format: int64
          type: integer
        delivery:
          enum:
            - at-least-once
            - at-most-once
          type: string
        encrypted:
          type: boolean
        expireSeconds:
          description: Dead-letter messages this long after their publish.
          format: int64
          type: integer
        kind:
          enum:
            - queue
            - topic
          type: string
        leaseSeconds:
          description: 70 by default; at most 43,200.
          format: int64
          type: integer
        maxBacklog:
          description: The most that one consumer may hold.
          format: int64
          type: integer
        maxCancels:
          description: 0, the default, is no limit.
          format: int64
          type: integer
        maxDeliveries:
          description: 10 by default; 0 is no limit.
          format: int64
          type: integer
        monitor:
          $ref: "#/components/schemas/Monitor"
        name:
          type: string
        onExpire:
          additionalProperties:
            $ref: "#/components/schemas/Expiry"
          description: What to do instead, by reason.
          type: object
        ordered:
          description: Strict order per key.
          type: boolean
        priority:
          description: A CEL expression that gives each message its priority.
          type: string
        project:
          type: string
        replaySeconds:
          description: Keep acked messages this long.
          format: int64
          type: integer
        shared:
          description: Let other projects' keys publish and consume.
          type: boolean
        status:
          $ref: "#/components/schemas/Status"
          description: Only with status=true, and absent if it could not be read.
        team:
          type: string
      required:
        - name
        - project
        - kind
        - createdAt
        - leaseSeconds
        - delivery
        - maxDeliveries
        - maxCancels
        - backoffSeconds
        - dedupSeconds
        - children
        - active
        - shared
        - encrypted
        - ordered
        - team
      type: object
    LiveActivity:
      additionalProperties: false
      properties:
        consumed:
          items:
            format: int64
            type: integer
          type: array
        from:
          description: The start of the first step. The last step is still running.
          format: date-time
          type: string
        status:
          $ref: "#/components/schemas/Status"
        stepSeconds:
          format: int64
          type: integer
        total:
          format: int64
          type: integer
      required:
        - status
        - from
        - stepSeconds
        - consumed
        - total
      type: object
    Message:
      additionalProperties: false
      properties:
        attributes:
          additionalProperties:
            type: string
          type: object
        barrier:
          type: boolean
        body: {}
        data:
          contentEncoding: base64
          type: string
        dead:
          $ref: "#/components/schemas/Dead"
          description: Only on a dead letter.
        dedupId:
          type: string
        deliveries:
          description: How often it has been leased, this lease included.
          format: int64
          type: integer
        dueAt:
          description: When a delayed message becomes deliverable.
          format: date-time
          type: string
        id:
          type: string
        key:
          type: string
        leasedUntil:
          format: date-time
          type: string
        priority:
          format: int64
          type: integer
        publishedAt:
          format: date-time
          type: string
        queue:
          description: The child that it came from, in a lease with children.
          type: string
        receipt:
          description: Only from a lease.
          type: string
        state:
          description: Not from a lease.
          enum:
            - waiting
            - inFlight
            - delayed
            - done
          type: string
      required:
        - id
        - attributes
        - key
        - priority
        - deliveries
        - publishedAt
      type: object
    Monitor:
      additionalProperties: false
      properties:
        ageSeconds:
          $ref: "#/components/schemas/Threshold"
        backlog:
          $ref: "#/components/schemas/Threshold"
        cloudWatchAlarms:
          description: False opts out of CloudWatch alarms, which cost money.
          type:
            - boolean
            - "null"
        connectionSeconds:
          $ref: "#/components/schemas/Threshold"
        enabled:
          description: False pauses the monitor and keeps its thresholds.
          type:
            - boolean
            - "null"
        idleSeconds:
          $ref: "#/components/schemas/Threshold"
        intervalSeconds:
          description: 5 or more. On AWS the schedule fires once a minute.
          format: int64
          type: integer
        trackHistory:
          type: boolean
      required:
        - intervalSeconds
      type: object
    MonitorStatus:
      additionalProperties: false
      properties:
        level:
          enum:
            - ok
            - warning
            - alert
          type: string
        text:
          type: string
      required:
        - level
        - text
      type: object
    NewKey:
      additionalProperties: false
      properties:
        createdAt:
          format: date-time
          type: string
        deploymentAdmin:
          description: True of the deployment's admin key, which may do everything in every project.
          type: boolean
        id:
          description: Also the access key id of an SQS client.
          type: string
        name:
          type: string
        project:
          type: string
        queues:
          description: The pattern that it is limited to.
          type: string
        role:
          enum:
            - admin
            - publisher
            - consumer
            - viewer
          type: string
        secret:
          description: The secret access key of an SQS client.
          type: string
        token:
          description: The bearer token for HTTP.
          type: string
      required:
        - secret
        - token
        - id
        - name
        - project
        - role
      type: object
    Notification:
      additionalProperties: false
      properties:
        attempts:
          format: int64
          type: integer
        error:
          description: Why the last attempt failed.
          type: string
        retryAt:
          description: Absent once it is sent or given up.
          format: date-time
          type: string
        rule:
          type: string
        state:
          enum:
            - pending
            - sent
            - failed
          type: string
      required:
        - rule
        - state
        - attempts
      type: object
    NotificationRule:
      additionalProperties: false
      properties:
        createdAt:
          format: date-time
          type: string
        levels:
          description: All by default. ok is a recovery.
          items:
            enum:
              - ok
              - warning
              - alert
            type: string
          type: array
        name:
          type: string
        queues:
          description: A pattern of queue and topic names. Without one, all, and the deployment's alarms.
          type: string
        secret:
          description: Signs the webhook's requests. Shown once, when the rule first gets a webhook.
          type: string
        snsTopic:
          description: The ARN of a standard SNS topic.
          type: string
        team:
          type: string
        webhook:
          description: A URL to POST to. On AWS it must be HTTPS, to a public address.
          type: string
      required:
        - name
        - createdAt
      type: object
    Outgoing:
      additionalProperties: false
      properties:
        attributes:
          additionalProperties:
            type: string
          type: object
        barrier:
          description: Deliver only after all before it is finished, and nothing after it until it is acked.
          type: boolean
        body:
          description: Any JSON value. It comes back byte for byte.
        data:
          contentEncoding: base64
          description: Bytes, as base64, in place of body.
          type: string
        dedupId:
          description: A repeat within the queue's dedupSeconds is accepted and not delivered.
          type: string
        delaySeconds:
          description: Up to 366 days. It wins over the queue's default.
          format: int64
          type:
            - integer
            - "null"
        key:
          description: Orders messages on an ordered queue, and picks the child when spreading.
          type: string
        priority:
          description: 0 to 255, highest first. It wins over the queue's expression.
          format: int64
          type:
            - integer
            - "null"
      type: object
    Overview:
      additionalProperties: false
      properties:
        alerts:
          description: How many of those are at the alert level.
          format: int64
          type: integer
        cursor:
          type: string
        items:
          items:
            $ref: "#/components/schemas/Summary"
          type: array
        total:
          description: How many match, on all pages, not counting children.
          format: int64
          type: integer
        warnings:
          description: How many of those are at the warning level.
          format: int64
          type: integer
      required:
        - items
        - total
        - warnings
        - alerts
      type: object
    Project:
      additionalProperties: false
      properties:
        autoCreate:
          description: Create a queue on its first publish.
          type: boolean
        capacityLimit:
          description: The default and the greatest capacity of its destinations. 10,000 for a new project; 0 is none.
          format: int64
          type: integer
        createdAt:
          format: date-time
          type: string
        name:
          type: string
      required:
        - name
        - autoCreate
      type: object
    PublishRequest:
      additionalProperties: false
      properties:
        messages:
          items:
            $ref: "#/components/schemas/Outgoing"
          type: array
        spread:
          description: "Deal the messages over the child queues: by key where there is one, else evenly."
          type: boolean
      required:
        - messages
      type: object
    PublishResult:
      additionalProperties: false
      properties:
        duplicates:
          description: How many were dropped for their dedupId. Each has the id of the first.
          format: int64
          type: integer
        ids:
          items:
            type: string
          type: array
        subscribers:
          description: "On a topic: how many queues got at least one of the messages."
          format: int64
          type:
            - integer
            - "null"
      required:
        - ids
        - duplicates
      type: object
    PurgeResult:
      additionalProperties: false
      properties:
        exact:
          description: If false, status has the final figure once erasing ends.
          type: boolean
        removed:
          format: int64
          type: integer
      required:
        - removed
        - exact
      type: object
    PurgeStatus:
      additionalProperties: false
      properties:
        finishedAt:
          format: date-time
          type: string
        inProgress:
          type: boolean
        removed:
          format: int64
          type: integer
        startedAt:
          format: date-time
          type: string
      required:
        - inProgress
        - removed
        - startedAt
      type: object
    RedriveRequest:
      additionalProperties: false
      properties:
        cursor:
          type: string
        dryRun:
          description: Count, and move nothing.
          type: boolean
        filter:
          type: string
        into:
          description: Send them to this queue instead.
          type: string
      type: object
    RedriveResult:
      additionalProperties: false
      properties:
        cursor:
          type: string
        moved:
          format: int64
          type: integer
        skipped:
          description: Matches left in place because they have no queue to go back to.
          format: int64
          type: integer
      required:
        - moved
      type: object
    ReplayRequest:
      additionalProperties: false
      properties:
        cursor:
          type: string
        filter:
          type: string
        from:
          description: A publish time in RFC 3339 or a message id, included.
          type: string
        into:
          description: Publish them to this queue. Without it they are returned.
          type: string
        to:
          description: A publish time in RFC 3339 or a message id, included.
          type: string
      type: object
    ReplayResult:
      additionalProperties: false
      properties:
        cursor:
          type: string
        messages:
          description: Only without into.
          items:
            $ref: "#/components/schemas/Message"
          type: array
        replayed:
          format: int64
          type: integer
      required:
        - replayed
      type: object
    Sample:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        connectionSeconds:
          format: int64
          type: integer
        consumed:
          description: The running total.
          format: int64
          type: integer
        dead:
          format: int64
          type: integer
        delayed:
          format: int64
          type: integer
        failed:
          description: The destination could not be read, so the counts are unknown.
          type: boolean
        idleSeconds:
          format: int64
          type: integer
        inFlight:
          format: int64
          type: integer
        level:
          enum:
            - ok
            - warning
            - alert
          type: string
        oldestWaitingSeconds:
          format: int64
          type: integer
        pending:
          format: int64
          type: integer
        published:
          description: The running total.
          format: int64
          type: integer
        waiting:
          format: int64
          type: integer
      required:
        - at
        - pending
        - waiting
        - inFlight
        - delayed
        - dead
        - oldestWaitingSeconds
        - idleSeconds
        - connectionSeconds
        - published
        - consumed
        - level
      type: object
    SavedView:
      additionalProperties: false
      properties:
        filter:
          type: string
        groupBy:
          items:
            type: string
          type: array
        max:
          items:
            type: string
          type: array
        min:
          items:
            type: string
          type: array
        name:
          type: string
        sum:
          items:
            type: string
          type: array
      required:
        - name
      type: object
    Status:
      additionalProperties: false
      properties:
        consumeRate:
          description: Per second.
          format: double
          type: number
        consumed:
          description: Acked as done; not purged, deleted or dead-lettered.
          format: int64
          type: integer
        dead:
          description: Pending in the dead-letter queue.
          format: int64
          type: integer
        delayed:
          format: int64
          type: integer
        exact:
          type: boolean
        inFlight:
          format: int64
          type: integer
        lastConsumedAt:
          format: date-time
          type:
            - string
            - "null"
        lastLeasedAt:
          format: date-time
          type:
            - string
            - "null"
        lastMessageId:
          description: The last message consumed.
          type:
            - string
            - "null"
        lastPublishedAt:
          format: date-time
          type:
            - string
            - "null"
        monitor:
          description: Null while monitoring is off.
          oneOf:
            - $ref: "#/components/schemas/MonitorStatus"
            - type: "null"
        oldestWaitingSeconds:
          format: double
          type: number
        pending:
          description: waiting + inFlight + delayed.
          format: int64
          type: integer
        publishRate:
          description: Per second.
          format: double
          type: number
        published:
          format: int64
          type: integer
        purge:
          description: The latest purge; null before the first.
          oneOf:
            - $ref: "#/components/schemas/PurgeStatus"
            - type: "null"
        waiting:
          format: int64
          type: integer
      required:
        - waiting
        - inFlight
        - delayed
        - pending
        - dead
        - exact
        - published
        - consumed
        - oldestWaitingSeconds
        - publishRate
        - consumeRate
        - lastPublishedAt
        - lastLeasedAt
        - lastConsumedAt
        - lastMessageId
        - monitor
        - purge
      type: object
    Subscription:
      additionalProperties: false
      properties:
        filter:
          type: string
        pending:
          description: The queue's backlog, in a topic's list of subscribers.
          format: int64
          type:
            - integer
            - "null"
        project:
          description: The queue's project.
          type: string
        queue:
          type: string
        topic:
          description: A name, or a pattern in which * matches any run of characters.
          type: string
      required:
        - topic
        - queue
        - project
      type: object
    Summary:
      additionalProperties: false
      properties:
        activity:
          $ref: "#/components/schemas/Activity"
        children:
          description: The base alone, then each child.
          items:
            $ref: "#/components/schemas/Summary"
          type: array
        destination:
          $ref: "#/components/schemas/Destination"
        error:
          description: Set if the figures could not be read.
          type: string
        status:
          $ref: "#/components/schemas/Status"
      required:
        - destination
        - status
        - activity
      type: object
    Threshold:
      additionalProperties: false
      properties:
        alert:
          format: int64
          type: integer
        warn:
          format: int64
          type: integer
      type: object
    View:
      additionalProperties: false
      properties:
        filter:
          type: string
        groupBy:
          items:
            type: string
          type: array
        max:
          items:
            type: string
          type: array
        min:
          items:
            type: string
          type: array
        sum:
          items:
            type: string
          type: array
      type: object
    ViewRequest:
      additionalProperties: false
      properties:
        cursor:
          type: string
        filter:
          type: string
        groupBy:
          items:
            type: string
          type: array
        max:
          items:
            type: string
          type: array
        min:
          items:
            type: string
          type: array
        name:
          description: Run this saved view instead.
          type: string
        sum:
          items:
            type: string
          type: array
      type: object
    ViewResult:
      additionalProperties: false
      properties:
        cursor:
          type: string
        groups:
          items:
            $ref: "#/components/schemas/Group"
          type: array
      required:
        - groups
      type: object
  securitySchemes:
    key:
      scheme: bearer
      type: http
info:
  description: A message queue service on AWS Lambda and DynamoDB.
  title: Sluice
  version: "1"
openapi: 3.1.0
paths:
  /v1/projects:
    get:
      description: Needs a key that may read settings and figures.
      operationId: listProjects
      parameters:
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListProject"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List the key's own project or, for the deployment's admin, all
      tags:
        - Projects
  /v1/projects/{project}:
    delete:
      description: Needs a key that may administer the deployment.
      operationId: deleteProject
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
      responses:
        "204":
          description: Done
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Delete a project that has no destinations, and revoke its keys
      tags:
        - Projects
    get:
      description: Needs a key that may read settings and figures.
      operationId: getProject
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Project"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a project's settings
      tags:
        - Projects
    patch:
      description: Needs a key that may administer the project.
      operationId: patchProject
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                autoCreate:
                  description: Create a queue on its first publish.
                  type: boolean
                capacityLimit:
                  description: Only the deployment's admin may change it. 10,000 for a new project; 0 is none.
                  format: int64
                  type: integer
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Project"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Edit a project
      tags:
        - Projects
    put:
      description: Needs a key that may administer the project.
      operationId: putProject
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                autoCreate:
                  description: Create a queue on its first publish.
                  type: boolean
                capacityLimit:
                  description: Only the deployment's admin may change it. 10,000 for a new project; 0 is none.
                  format: int64
                  type: integer
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Project"
          description: OK
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Project"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Create or edit a project
      tags:
        - Projects
  /v1/projects/{project}/alerts:
    get:
      description: Needs a key that may read settings and figures.
      operationId: listAlerts
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: A name, or a pattern in which * matches any run of characters.
          explode: false
          in: query
          name: queue
          schema:
            description: A name, or a pattern in which * matches any run of characters.
            type: string
        - explode: false
          in: query
          name: team
          schema:
            type: string
        - description: ok, warning or alert.
          explode: false
          in: query
          name: level
          schema:
            description: ok, warning or alert.
            type: string
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListAlert"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List alerts, newest first
      tags:
        - Monitoring
  /v1/projects/{project}/audit:
    get:
      description: Needs a key that may administer the project.
      operationId: listAudit
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListAuditEntry"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List who changed what, newest first
      tags:
        - Projects
  /v1/projects/{project}/keys:
    get:
      description: Needs a key that may administer the project.
      operationId: listKeys
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListKey"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List keys
      tags:
        - Keys
    post:
      description: Needs a key that may administer the project.
      operationId: createKey
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/KeyRequest"
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/NewKey"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Create a key, and show its secret once
      tags:
        - Keys
  /v1/projects/{project}/keys/{id}:
    delete:
      description: Needs a key that may administer the project.
      operationId: revokeKey
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "204":
          description: Done
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Revoke a key
      tags:
        - Keys
    get:
      description: Needs a key that may administer the project.
      operationId: getKey
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Key"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Describe a key
      tags:
        - Keys
    patch:
      description: Needs a key that may administer the project.
      operationId: editKey
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/KeyEdit"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Key"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Change a key's role or pattern
      tags:
        - Keys
  /v1/projects/{project}/notifications:
    get:
      description: Needs a key that may administer the project.
      operationId: listNotificationRules
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListNotificationRule"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List the notification rules
      tags:
        - Monitoring
  /v1/projects/{project}/notifications/{rule}:
    delete:
      description: Needs a key that may administer the project.
      operationId: deleteNotificationRule
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: The rule's name.
          in: path
          name: rule
          required: true
          schema:
            description: The rule's name.
            type: string
      responses:
        "204":
          description: Done
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Delete a notification rule
      tags:
        - Monitoring
    get:
      description: Needs a key that may administer the project.
      operationId: getNotificationRule
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: The rule's name.
          in: path
          name: rule
          required: true
          schema:
            description: The rule's name.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/NotificationRule"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a notification rule
      tags:
        - Monitoring
    put:
      description: Needs a key that may administer the project.
      operationId: putNotificationRule
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: The rule's name.
          in: path
          name: rule
          required: true
          schema:
            description: The rule's name.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                levels:
                  description: All by default. ok is a recovery.
                  items:
                    enum:
                      - ok
                      - warning
                      - alert
                    type: string
                  type: array
                queues:
                  description: A pattern of queue and topic names. Without one, all, and the deployment's alarms.
                  type: string
                snsTopic:
                  description: The ARN of a standard SNS topic.
                  type: string
                team:
                  type: string
                webhook:
                  description: A URL to POST to. On AWS it must be HTTPS, to a public address.
                  type: string
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/NotificationRule"
          description: OK
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/NotificationRule"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Create or edit a notification rule
      tags:
        - Monitoring
  /v1/projects/{project}/overview:
    get:
      description: Needs a key that may read settings and figures.
      operationId: getOverview
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: Part of a name or team, in any letter case.
          explode: false
          in: query
          name: search
          schema:
            description: Part of a name or team, in any letter case.
            type: string
        - description: Only these, each with its family.
          explode: false
          in: query
          name: names
          schema:
            description: Only these, each with its family.
            items:
              type: string
            type: array
        - description: queue or topic.
          explode: false
          in: query
          name: kind
          schema:
            description: queue or topic.
            type: string
        - description: local or shared.
          explode: false
          in: query
          name: scope
          schema:
            description: local or shared.
            type: string
        - description: "For a repeated call: in a project of 200 or more destinations, the list, its order and its settings may be a minute old, which costs far less. The figures are always current."
          explode: false
          in: query
          name: recent
          schema:
            description: "For a repeated call: in a project of 200 or more destinations, the list, its order and its settings may be a minute old, which costs far less. The figures are always current."
            type: boolean
        - description: At most 100; 25 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 100; 25 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Overview"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List queues and topics with their figures, the worst first
      tags:
        - Monitoring
  /v1/projects/{project}/queues:
    get:
      description: Needs a key that may read settings and figures.
      operationId: listQueues
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: Only names that start with this.
          explode: false
          in: query
          name: prefix
          schema:
            description: Only names that start with this.
            type: string
        - description: Only these, up to 200, in one page. Missing ones are left out.
          explode: false
          in: query
          name: names
          schema:
            description: Only these, up to 200, in one page. Missing ones are left out.
            items:
              type: string
            type: array
        - description: Add the status of each, read in parallel.
          explode: false
          in: query
          name: status
          schema:
            description: Add the status of each, read in parallel.
            type: boolean
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListListed"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List a project's queues; of another project, the shared ones
      tags:
        - Queues
  /v1/projects/{project}/queues/{name}:
    delete:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: deleteQueue
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Delete it even if it holds messages or has subscribers.
          explode: false
          in: query
          name: force
          schema:
            description: Delete it even if it holds messages or has subscribers.
            type: boolean
      responses:
        "204":
          description: Done
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Delete a queue
      tags:
        - Queues
    get:
      description: Needs a key that may read settings and figures.
      operationId: getQueue
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Destination"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a queue's settings
      tags:
        - Queues
    patch:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: patchQueue
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                active:
                  description: False takes publishes and leases nothing.
                  type: boolean
                backoffSeconds:
                  $ref: "#/components/schemas/Backoff"
                capacity:
                  description: Refuse publishes beyond this many pending messages.
                  format: int64
                  type: integer
                children:
                  description: 1 is the base alone; 2, 4, 8, 16, 32 or 64 add {name}01 and so on.
                  format: int64
                  type: integer
                deadLetterQueue:
                  description: "{name}.dead by default, which is made with the queue."
                  type: string
                dedupSeconds:
                  description: Also the idempotency window. 300 by default; up to 7 days.
                  format: int64
                  type: integer
                delaySeconds:
                  description: The delay of a message that names none.
                  format: int64
                  type: integer
                delivery:
                  enum:
                    - at-least-once
                    - at-most-once
                  type: string
                encrypted:
                  type: boolean
                expireSeconds:
                  description: Dead-letter messages this long after their publish.
                  format: int64
                  type: integer
                leaseSeconds:
                  description: 70 by default; at most 43,200.
                  format: int64
                  type: integer
                maxBacklog:
                  description: The most that one consumer may hold.
                  format: int64
                  type: integer
                maxCancels:
                  description: 0, the default, is no limit.
                  format: int64
                  type: integer
                maxDeliveries:
                  description: 10 by default; 0 is no limit.
                  format: int64
                  type: integer
                monitor:
                  $ref: "#/components/schemas/Monitor"
                onExpire:
                  additionalProperties:
                    $ref: "#/components/schemas/Expiry"
                  description: What to do instead, by reason.
                  type: object
                ordered:
                  description: Strict order per key.
                  type: boolean
                priority:
                  description: A CEL expression that gives each message its priority.
                  type: string
                replaySeconds:
                  description: Keep acked messages this long.
                  format: int64
                  type: integer
                shared:
                  description: Let other projects' keys publish and consume.
                  type: boolean
                team:
                  type: string
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Destination"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Edit a queue
      tags:
        - Queues
    put:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: putQueue
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                active:
                  description: False takes publishes and leases nothing.
                  type: boolean
                backoffSeconds:
                  $ref: "#/components/schemas/Backoff"
                capacity:
                  description: Refuse publishes beyond this many pending messages.
                  format: int64
                  type: integer
                children:
                  description: 1 is the base alone; 2, 4, 8, 16, 32 or 64 add {name}01 and so on.
                  format: int64
                  type: integer
                deadLetterQueue:
                  description: "{name}.dead by default, which is made with the queue."
                  type: string
                dedupSeconds:
                  description: Also the idempotency window. 300 by default; up to 7 days.
                  format: int64
                  type: integer
                delaySeconds:
                  description: The delay of a message that names none.
                  format: int64
                  type: integer
                delivery:
                  enum:
                    - at-least-once
                    - at-most-once
                  type: string
                encrypted:
                  type: boolean
                expireSeconds:
                  description: Dead-letter messages this long after their publish.
                  format: int64
                  type: integer
                leaseSeconds:
                  description: 70 by default; at most 43,200.
                  format: int64
                  type: integer
                maxBacklog:
                  description: The most that one consumer may hold.
                  format: int64
                  type: integer
                maxCancels:
                  description: 0, the default, is no limit.
                  format: int64
                  type: integer
                maxDeliveries:
                  description: 10 by default; 0 is no limit.
                  format: int64
                  type: integer
                monitor:
                  $ref: "#/components/schemas/Monitor"
                onExpire:
                  additionalProperties:
                    $ref: "#/components/schemas/Expiry"
                  description: What to do instead, by reason.
                  type: object
                ordered:
                  description: Strict order per key.
                  type: boolean
                priority:
                  description: A CEL expression that gives each message its priority.
                  type: string
                replaySeconds:
                  description: Keep acked messages this long.
                  format: int64
                  type: integer
                shared:
                  description: Let other projects' keys publish and consume.
                  type: boolean
                team:
                  type: string
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Destination"
          description: OK
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Destination"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Create or edit a queue
      tags:
        - Queues
  /v1/projects/{project}/queues/{name}/acks:
    post:
      description: Needs a key that may lease or ack.
      operationId: ack
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/AckRequest"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AckResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Finish, retry, release or extend leased messages
      tags:
        - Messages
  /v1/projects/{project}/queues/{name}/activity:
    get:
      description: Needs a key that may read settings and figures.
      operationId: getQueueActivity
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LiveActivity"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Count the messages processed in the past 24 hours, and read the status
      tags:
        - Monitoring
  /v1/projects/{project}/queues/{name}/history:
    get:
      description: Needs a key that may read settings and figures.
      operationId: getQueueHistory
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: 3, 7, 14 or 30; 7 by default.
          explode: false
          in: query
          name: days
          schema:
            description: 3, 7, 14 or 30; 7 by default.
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/History"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read past figures, in at most 1,000 points that keep the peaks
      tags:
        - Monitoring
  /v1/projects/{project}/queues/{name}/leases:
    post:
      description: Needs a key that may lease or ack.
      operationId: lease
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/LeaseRequest"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LeaseResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Lease messages
      tags:
        - Messages
  /v1/projects/{project}/queues/{name}/messages:
    get:
      description: Needs a key that may read messages without leasing them.
      operationId: browse
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: A CEL expression that a message must match.
          explode: false
          in: query
          name: filter
          schema:
            description: A CEL expression that a message must match.
            type: string
        - description: Return only these fields of the body, as dotted paths.
          explode: false
          in: query
          name: select
          schema:
            description: Return only these fields of the body, as dotted paths.
            items:
              type: string
            type: array
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListMessage"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read unfinished messages without leasing them
      tags:
        - Messages
    post:
      description: Needs a key that may publish.
      operationId: publishToQueue
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
          in: header
          name: Idempotency-Key
          schema:
            description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PublishRequest"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PublishResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Publish to a queue
      tags:
        - Messages
  /v1/projects/{project}/queues/{name}/messages/{id}:
    delete:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: deleteMessage
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "204":
          description: Done
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Delete one message
      tags:
        - Messages
    get:
      description: Needs a key that may read messages without leasing them.
      operationId: getMessage
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Message"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read one message without leasing it
      tags:
        - Messages
  /v1/projects/{project}/queues/{name}/purge:
    post:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: purge
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
          in: header
          name: Idempotency-Key
          schema:
            description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
            type: string
        - description: Cover the base and all its children.
          explode: false
          in: query
          name: children
          schema:
            description: Cover the base and all its children.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PurgeResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Remove every waiting, delayed and in-flight message
      tags:
        - Messages
  /v1/projects/{project}/queues/{name}/redrive:
    post:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: redrive
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/RedriveRequest"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RedriveResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Send dead letters back to their queues
      tags:
        - Messages
  /v1/projects/{project}/queues/{name}/replay:
    post:
      description: Needs a key that may read messages without leasing them.
      operationId: replayQueue
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
          in: header
          name: Idempotency-Key
          schema:
            description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ReplayRequest"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReplayResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a queue's finished messages again or, as an admin, publish them into a queue
      tags:
        - Messages
  /v1/projects/{project}/queues/{name}/samples:
    get:
      description: Needs a key that may read settings and figures.
      operationId: listQueueSamples
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: How many days back; 7 by default.
          explode: false
          in: query
          name: days
          schema:
            description: How many days back; 7 by default.
            format: int64
            type: integer
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListSample"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List each poll, newest first
      tags:
        - Monitoring
  /v1/projects/{project}/queues/{name}/samples.csv:
    get:
      description: Needs a key that may read settings and figures.
      operationId: exportQueueSamples
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: How many days back; 7 by default.
          explode: false
          in: query
          name: days
          schema:
            description: How many days back; 7 by default.
            format: int64
            type: integer
        - description: At most 15,000, the default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 15,000, the default.
            format: int64
            type: integer
        - description: From the Sluice-Cursor header, which is sent while more rows remain.
          explode: false
          in: query
          name: cursor
          schema:
            description: From the Sluice-Cursor header, which is sent while more rows remain.
            type: string
      responses:
        "200":
          content:
            "*/*": {}
          description: A file
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Export each poll as CSV, newest first
      tags:
        - Monitoring
  /v1/projects/{project}/queues/{name}/status:
    get:
      description: Needs a key that may read settings and figures.
      operationId: getQueueStatus
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Cover the base and all its children.
          explode: false
          in: query
          name: children
          schema:
            description: Cover the base and all its children.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Status"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a queue's figures
      tags:
        - Queues
  /v1/projects/{project}/queues/{name}/view:
    post:
      description: Needs a key that may read messages without leasing them.
      operationId: runView
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ViewRequest"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ViewResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Group and total the next stretch of a queue's messages
      tags:
        - Views
  /v1/projects/{project}/queues/{name}/views:
    get:
      description: Needs a key that may read messages without leasing them.
      operationId: listViews
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListSavedView"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List a queue's saved views
      tags:
        - Views
  /v1/projects/{project}/queues/{name}/views/{view}:
    delete:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: deleteView
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: view
          required: true
          schema:
            type: string
      responses:
        "204":
          description: Done
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Delete a saved view
      tags:
        - Views
    get:
      description: Needs a key that may read messages without leasing them.
      operationId: getView
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: view
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SavedView"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a saved view
      tags:
        - Views
    put:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: putView
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: view
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/View"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SavedView"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Save a view
      tags:
        - Views
  /v1/projects/{project}/topics:
    get:
      description: Needs a key that may read settings and figures.
      operationId: listTopics
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - description: Only names that start with this.
          explode: false
          in: query
          name: prefix
          schema:
            description: Only names that start with this.
            type: string
        - description: Only these, up to 200, in one page. Missing ones are left out.
          explode: false
          in: query
          name: names
          schema:
            description: Only these, up to 200, in one page. Missing ones are left out.
            items:
              type: string
            type: array
        - description: Add the status of each, read in parallel.
          explode: false
          in: query
          name: status
          schema:
            description: Add the status of each, read in parallel.
            type: boolean
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListListed"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List a project's topics; of another project, the shared ones
      tags:
        - Topics
  /v1/projects/{project}/topics/{name}:
    delete:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: deleteTopic
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Delete it even if it holds messages or has subscribers.
          explode: false
          in: query
          name: force
          schema:
            description: Delete it even if it holds messages or has subscribers.
            type: boolean
      responses:
        "204":
          description: Done
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Delete a topic
      tags:
        - Topics
    get:
      description: Needs a key that may read settings and figures.
      operationId: getTopic
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Destination"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a topic's settings
      tags:
        - Topics
    patch:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: patchTopic
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                active:
                  description: False takes publishes and leases nothing.
                  type: boolean
                backoffSeconds:
                  $ref: "#/components/schemas/Backoff"
                capacity:
                  description: Refuse publishes beyond this many pending messages.
                  format: int64
                  type: integer
                children:
                  description: 1 is the base alone; 2, 4, 8, 16, 32 or 64 add {name}01 and so on.
                  format: int64
                  type: integer
                deadLetterQueue:
                  description: "{name}.dead by default, which is made with the queue."
                  type: string
                dedupSeconds:
                  description: Also the idempotency window. 300 by default; up to 7 days.
                  format: int64
                  type: integer
                delaySeconds:
                  description: The delay of a message that names none.
                  format: int64
                  type: integer
                delivery:
                  enum:
                    - at-least-once
                    - at-most-once
                  type: string
                encrypted:
                  type: boolean
                expireSeconds:
                  description: Dead-letter messages this long after their publish.
                  format: int64
                  type: integer
                leaseSeconds:
                  description: 70 by default; at most 43,200.
                  format: int64
                  type: integer
                maxBacklog:
                  description: The most that one consumer may hold.
                  format: int64
                  type: integer
                maxCancels:
                  description: 0, the default, is no limit.
                  format: int64
                  type: integer
                maxDeliveries:
                  description: 10 by default; 0 is no limit.
                  format: int64
                  type: integer
                monitor:
                  $ref: "#/components/schemas/Monitor"
                onExpire:
                  additionalProperties:
                    $ref: "#/components/schemas/Expiry"
                  description: What to do instead, by reason.
                  type: object
                ordered:
                  description: Strict order per key.
                  type: boolean
                priority:
                  description: A CEL expression that gives each message its priority.
                  type: string
                replaySeconds:
                  description: Keep acked messages this long.
                  format: int64
                  type: integer
                shared:
                  description: Let other projects' keys publish and consume.
                  type: boolean
                team:
                  type: string
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Destination"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Edit a topic
      tags:
        - Topics
    put:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: putTopic
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                active:
                  description: False takes publishes and leases nothing.
                  type: boolean
                backoffSeconds:
                  $ref: "#/components/schemas/Backoff"
                capacity:
                  description: Refuse publishes beyond this many pending messages.
                  format: int64
                  type: integer
                children:
                  description: 1 is the base alone; 2, 4, 8, 16, 32 or 64 add {name}01 and so on.
                  format: int64
                  type: integer
                deadLetterQueue:
                  description: "{name}.dead by default, which is made with the queue."
                  type: string
                dedupSeconds:
                  description: Also the idempotency window. 300 by default; up to 7 days.
                  format: int64
                  type: integer
                delaySeconds:
                  description: The delay of a message that names none.
                  format: int64
                  type: integer
                delivery:
                  enum:
                    - at-least-once
                    - at-most-once
                  type: string
                encrypted:
                  type: boolean
                expireSeconds:
                  description: Dead-letter messages this long after their publish.
                  format: int64
                  type: integer
                leaseSeconds:
                  description: 70 by default; at most 43,200.
                  format: int64
                  type: integer
                maxBacklog:
                  description: The most that one consumer may hold.
                  format: int64
                  type: integer
                maxCancels:
                  description: 0, the default, is no limit.
                  format: int64
                  type: integer
                maxDeliveries:
                  description: 10 by default; 0 is no limit.
                  format: int64
                  type: integer
                monitor:
                  $ref: "#/components/schemas/Monitor"
                onExpire:
                  additionalProperties:
                    $ref: "#/components/schemas/Expiry"
                  description: What to do instead, by reason.
                  type: object
                ordered:
                  description: Strict order per key.
                  type: boolean
                priority:
                  description: A CEL expression that gives each message its priority.
                  type: string
                replaySeconds:
                  description: Keep acked messages this long.
                  format: int64
                  type: integer
                shared:
                  description: Let other projects' keys publish and consume.
                  type: boolean
                team:
                  type: string
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Destination"
          description: OK
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Destination"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Create or edit a topic
      tags:
        - Topics
  /v1/projects/{project}/topics/{name}/activity:
    get:
      description: Needs a key that may read settings and figures.
      operationId: getTopicActivity
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LiveActivity"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Count the messages processed in the past 24 hours, and read the status
      tags:
        - Monitoring
  /v1/projects/{project}/topics/{name}/history:
    get:
      description: Needs a key that may read settings and figures.
      operationId: getTopicHistory
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: 3, 7, 14 or 30; 7 by default.
          explode: false
          in: query
          name: days
          schema:
            description: 3, 7, 14 or 30; 7 by default.
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/History"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read past figures, in at most 1,000 points that keep the peaks
      tags:
        - Monitoring
  /v1/projects/{project}/topics/{name}/messages:
    post:
      description: Needs a key that may publish.
      operationId: publishToTopic
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
          in: header
          name: Idempotency-Key
          schema:
            description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PublishRequest"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PublishResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Publish to a topic
      tags:
        - Messages
  /v1/projects/{project}/topics/{name}/replay:
    post:
      description: Needs a key that may read messages without leasing them.
      operationId: replayTopic
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
          in: header
          name: Idempotency-Key
          schema:
            description: Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ReplayRequest"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ReplayResult"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a topic's finished messages again or, as an admin, publish them into a queue
      tags:
        - Messages
  /v1/projects/{project}/topics/{name}/samples:
    get:
      description: Needs a key that may read settings and figures.
      operationId: listTopicSamples
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: How many days back; 7 by default.
          explode: false
          in: query
          name: days
          schema:
            description: How many days back; 7 by default.
            format: int64
            type: integer
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListSample"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List each poll, newest first
      tags:
        - Monitoring
  /v1/projects/{project}/topics/{name}/samples.csv:
    get:
      description: Needs a key that may read settings and figures.
      operationId: exportTopicSamples
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: How many days back; 7 by default.
          explode: false
          in: query
          name: days
          schema:
            description: How many days back; 7 by default.
            format: int64
            type: integer
        - description: At most 15,000, the default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 15,000, the default.
            format: int64
            type: integer
        - description: From the Sluice-Cursor header, which is sent while more rows remain.
          explode: false
          in: query
          name: cursor
          schema:
            description: From the Sluice-Cursor header, which is sent while more rows remain.
            type: string
      responses:
        "200":
          content:
            "*/*": {}
          description: A file
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Export each poll as CSV, newest first
      tags:
        - Monitoring
  /v1/projects/{project}/topics/{name}/status:
    get:
      description: Needs a key that may read settings and figures.
      operationId: getTopicStatus
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Cover the base and all its children.
          explode: false
          in: query
          name: children
          schema:
            description: Cover the base and all its children.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Status"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a topic's figures
      tags:
        - Topics
  /v1/projects/{project}/topics/{name}/subscriptions:
    get:
      description: Needs a key that may read settings and figures.
      operationId: listSubscribers
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListSubscription"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List a topic's subscribers with their backlogs
      tags:
        - Subscriptions
  /v1/projects/{project}/topics/{name}/subscriptions/{queue}:
    delete:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: deleteSubscription
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: queue
          required: true
          schema:
            type: string
        - description: The queue's project. By default the key's own or, for the deployment's admin, the topic's.
          explode: false
          in: query
          name: queueProject
          schema:
            description: The queue's project. By default the key's own or, for the deployment's admin, the topic's.
            type: string
      responses:
        "204":
          description: Done
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Unsubscribe a queue
      tags:
        - Subscriptions
    get:
      description: Needs a key that may read settings and figures.
      operationId: getSubscription
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: queue
          required: true
          schema:
            type: string
        - description: The queue's project. By default the key's own or, for the deployment's admin, the topic's.
          explode: false
          in: query
          name: queueProject
          schema:
            description: The queue's project. By default the key's own or, for the deployment's admin, the topic's.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Subscription"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Read a subscription
      tags:
        - Subscriptions
    patch:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: patchSubscription
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: queue
          required: true
          schema:
            type: string
        - description: The queue's project. By default the key's own or, for the deployment's admin, the topic's.
          explode: false
          in: query
          name: queueProject
          schema:
            description: The queue's project. By default the key's own or, for the deployment's admin, the topic's.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                filter:
                  description: A CEL expression that a message must match.
                  type: string
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Subscription"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Edit a subscription
      tags:
        - Subscriptions
    put:
      description: Needs a key that may create, edit, purge or delete destinations, or move their messages.
      operationId: putSubscription
      parameters:
        - in: path
          name: project
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - in: path
          name: queue
          required: true
          schema:
            type: string
        - description: The queue's project. By default the key's own or, for the deployment's admin, the topic's.
          explode: false
          in: query
          name: queueProject
          schema:
            description: The queue's project. By default the key's own or, for the deployment's admin, the topic's.
            type: string
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: false
              properties:
                filter:
                  description: A CEL expression that a message must match.
                  type: string
              type: object
        description: "A JSON merge patch: what is left out keeps its value, and null restores the default."
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Subscription"
          description: OK
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Subscription"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Create or edit a subscription
      tags:
        - Subscriptions
  /v1/shared:
    get:
      description: Needs a key that may read settings and figures.
      operationId: listShared
      parameters:
        - description: At most 1,000; 100 by default.
          explode: false
          in: query
          name: limit
          schema:
            description: At most 1,000; 100 by default.
            format: int64
            type: integer
        - explode: false
          in: query
          name: cursor
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListListed"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: List the queues and topics that other projects share
      tags:
        - Projects
  /v1/whoami:
    get:
      description: Needs a key that may read settings and figures.
      operationId: whoami
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Key"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Error"
          description: A refusal or a failure
      summary: Describe the calling key
      tags:
        - Keys
security:
  - key: []
