{{- /* Written by `make generate`. Do not edit. */}}
{{- if .Values.crd.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  {{- if .Values.crd.keep }}
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  {{- end }}
  name: gaardrails.gaardrail.io
spec:
  group: gaardrail.io
  names:
    kind: Gaardrail
    plural: gaardrails
    shortNames:
    - gr
    singular: gaardrail
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.setpoint
      name: Setpoint
      type: number
    - jsonPath: .status.terms.measured
      name: Measured
      type: number
    - jsonPath: .status.drainRate
      name: Rate
      type: number
    - jsonPath: .status.lag
      name: Lag
      type: integer
    - jsonPath: .status.limitedBy
      name: LimitedBy
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.throughput
      name: Throughput
      priority: 1
      type: number
    - jsonPath: .status.eta
      name: ETA
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Gaardrail drains a queue into a target as fast as a metric's setpoint allows.
        properties:
          spec:
            description: Drains a queue into a target as fast as the setpoint allows.
            properties:
              controller:
                description: "How the rate follows the metric. Default: auto, which needs no tuning."
                properties:
                  band:
                    description: The thresholds of band.
                    properties:
                      act:
                        description: At each sample above this, the output moves one step in the whenHigh direction.
                        type: number
                      minActive:
                        description: How long a move stands before it may be undone. Default 0s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                      relax:
                        description: >-
                          Once the signal has stayed below this for relaxAfter, the output moves one step
                          back.
                        type: number
                      relaxAfter:
                        description: How long the signal must stay below relax. Default 0s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                      stepSize:
                        description: The size of a move, in messages a second or in replicas. Default 1.
                        type: number
                        x-kubernetes-validations:
                        - message: must be above 0
                          rule: self > 0.0
                      whenHigh:
                        description: >-
                          increase suits a signal of the backlog, and decrease a signal of the target's
                          load.
                        enum:
                        - increase
                        - decrease
                        type: string
                    required:
                    - act
                    - relax
                    - whenHigh
                    type: object
                    x-kubernetes-validations:
                    - message: relax must be below act
                      rule: self.relax < self.act
                  ffGain:
                    description: "For pidff: how far the metric rises for each message a second. 0 turns feedforward off."
                    type: number
                    x-kubernetes-validations:
                    - message: must be 0 or more
                      rule: self >= 0.0
                  gains:
                    description: The gains of pid, pidff and smith.
                    properties:
                      kd:
                        description: Messages a second for each unit a second by which the error grows. Default 0.
                        type: number
                        x-kubernetes-validations:
                        - message: must be 0 or more
                          rule: self >= 0.0
                      ki:
                        description: Messages a second for each unit of error that lasts a second.
                        type: number
                        x-kubernetes-validations:
                        - message: must be 0 or more
                          rule: self >= 0.0
                      kp:
                        description: Messages a second for each unit of error.
                        type: number
                        x-kubernetes-validations:
                        - message: must be 0 or more
                          rule: self >= 0.0
                    required:
                    - ki
                    - kp
                    type: object
                  iClamp:
                    description: "The bound of the integral term, in messages a second. Default: rate.max."
                    type: number
                    x-kubernetes-validations:
                    - message: must be 0 or more
                      rule: self >= 0.0
                  model:
                    description: "For smith: how the metric answers a change of the rate."
                    properties:
                      deadTime:
                        description: The time before the metric begins to move.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                      gain:
                        description: How far the metric rises for each message a second.
                        type: number
                        x-kubernetes-validations:
                        - message: must be above 0
                          rule: self > 0.0
                      timeConstant:
                        description: The time in which the metric covers 63% of a change, once it has begun to move.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 1ms
                          rule: duration(self) >= duration('1ms')
                    required:
                    - deadTime
                    - gain
                    - timeConstant
                    type: object
                  onRetune:
                    description: >-
                      On an edit, bumpless carries on from the current rate and reset clears the
                      integral. Default bumpless.
                    enum:
                    - bumpless
                    - reset
                    type: string
                  setpointFilter:
                    description: "For pid, pidff and smith: turns a change of the setpoint into a gradual one, starting from 0. Default: none."
                    properties:
                      size:
                        description: >-
                          The window of movingAverage, or the time constant of exponential, in samples.
                          Default 1.
                        minimum: 0.0
                        type: integer
                        x-kubernetes-validations:
                        - message: must be from 1 to 10000
                          rule: self >= 1 && self <= 10000
                      type:
                        description: The kind of filter.
                        enum:
                        - none
                        - movingAverage
                        - exponential
                        type: string
                    required:
                    - type
                    type: object
                  type:
                    description: >-
                      auto learns the target as it drains. pid, pidff (with feedforward) and smith
                      (for a late metric) use fixed gains. step holds rate.max. band steps between
                      thresholds. Default auto.
                    enum:
                    - auto
                    - pid
                    - pidff
                    - smith
                    - step
                    - band
                    type: string
                type: object
                x-kubernetes-validations:
                - message: "pid, pidff and smith need gains: {kp, ki}; type auto needs none"
                  rule: "!has(self.type) || !(self.type in ['pid', 'pidff', 'smith']) || has(self.gains)"
                - message: pidff needs ffGain
                  rule: "!has(self.type) || self.type != 'pidff' || has(self.ffGain)"
                - message: "smith needs model: {gain, timeConstant, deadTime}"
                  rule: "!has(self.type) || self.type != 'smith' || has(self.model)"
                - message: "type band needs band: {act, relax, whenHigh, stepSize}"
                  rule: "!has(self.type) || self.type != 'band' || has(self.band)"
              delivery:
                description: Guarantee, order, batches, and what becomes of bad messages.
                properties:
                  batch:
                    description: How messages are grouped into transactions.
                    properties:
                      maxMessages:
                        description: "The most messages in a transaction. A batch also holds at most 50 ms of the rate. Default: 1 for executeBody, otherwise what suits the target."
                        minimum: 0.0
                        type: integer
                        x-kubernetes-validations:
                        - message: must be from 1 to 100000
                          rule: self >= 1 && self <= 100000
                    type: object
                  deadLetter:
                    description: Where bad messages go. Without it, a bad message blocks its partition.
                    properties:
                      maxConsecutive:
                        description: >-
                          This many bad messages in a row are a set-up error, and stop the drain. Default
                          100.
                        minimum: 0.0
                        type: integer
                        x-kubernetes-validations:
                        - message: must be from 1 to 1000000000
                          rule: self >= 1 && self <= 1000000000
                      topic:
                        description: A topic on the same Kafka cluster, or the URL of another SQS queue.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                    required:
                    - topic
                    type: object
                  guarantee:
                    description: >-
                      atLeastOnce may repeat messages after a crash. exactlyOnce stores offsets in
                      the same transaction as the writes, from Kafka into SQL. Default atLeastOnce.
                    enum:
                    - atLeastOnce
                    - exactlyOnce
                    type: string
                  ordering:
                    description: "Which messages keep their order: those of a partition, those of a key, or none. Default partition."
                    enum:
                    - partition
                    - key
                    - none
                    type: string
                  skip:
                    description: Messages to pass over, each with an Event. Copy them from status.blocked.
                    items:
                      description: Where a message stands in its queue.
                      properties:
                        offset:
                          description: The message's offset.
                          type: integer
                        partition:
                          description: The message's partition.
                          type: integer
                          x-kubernetes-validations:
                          - message: must be from 0 to 2147483647
                            rule: self >= 0 && self <= 2147483647
                      required:
                      - offset
                      - partition
                      type: object
                    maxItems: 10000
                    type: array
                    x-kubernetes-validations:
                    - message: have at most 10000 entries; use deadLetter for so many
                      rule: size(self) <= 10000
                type: object
                x-kubernetes-validations:
                - message: guarantee exactlyOnce needs ordering partition
                  rule: "!has(self.guarantee) || self.guarantee != 'exactlyOnce' || !has(self.ordering) || self.ordering == 'partition'"
              guards:
                description: Hard limits beside the controller. Any one of them stops the drain.
                items:
                  description: A hard limit. Above it, or while it cannot be read, nothing is drained.
                  properties:
                    cloudWatch:
                      description: The newest datapoint of a CloudWatch metric.
                      properties:
                        credentials:
                          description: "AWS keys. Default: the pod's identity, where the operator allows it."
                          properties:
                            accessKeyIdFrom:
                              description: The access key's id.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            secretAccessKeyFrom:
                              description: The secret access key.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            sessionTokenFrom:
                              description: The session token of temporary keys.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - accessKeyIdFrom
                          - secretAccessKeyFrom
                          type: object
                        dimensions:
                          additionalProperties:
                            type: string
                          description: The metric's dimensions, such as DBInstanceIdentifier.
                          type: object
                        endpoint:
                          description: "The API's URL, for a VPC endpoint or a stand-in. Default: the region's."
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                            rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                        maxAge:
                          description: A datapoint older than this is a lost metric. Default 5 periods.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                            rule: >-
                              size(self) <= 32 &&
                              self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        metric:
                          description: The metric's name, such as CPUUtilization.
                          type: string
                        namespace:
                          description: The metric's namespace, such as AWS/RDS.
                          type: string
                        period:
                          description: The time that one datapoint covers. Default 1m.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                            rule: >-
                              size(self) <= 32 &&
                              self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                          - message: must be at least 1s
                            rule: duration(self) >= duration('1s')
                        region:
                          description: The AWS region.
                          type: string
                          x-kubernetes-validations:
                          - message: must not be empty
                            rule: size(self) > 0
                        statistic:
                          description: >-
                            Average, Maximum, Minimum, Sum, SampleCount or a percentile such as p99.
                            Default Average.
                          type: string
                        tls:
                          description: TLS settings.
                          properties:
                            caFrom:
                              description: "PEM certificates of the authorities to trust. Default: the system's."
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            certFrom:
                              description: A PEM client certificate, for mutual TLS.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            insecureSkipVerify:
                              description: Encrypts without checking who the server is. Default false.
                              type: boolean
                            keyFrom:
                              description: The PEM private key of the client certificate.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            serverName:
                              description: "The name that the server's certificate must carry. Default: the host that is dialled."
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set both certFrom and keyFrom, or neither
                            rule: has(self.certFrom) == has(self.keyFrom)
                      required:
                      - metric
                      - namespace
                      - region
                      type: object
                    exporter:
                      description: One series of a text-format scrape. A counter becomes a rate a second.
                      properties:
                        bearerTokenFrom:
                          description: A bearer token, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        headers:
                          additionalProperties:
                            type: string
                          description: Headers to send with each request.
                          type: object
                        headersFrom:
                          additionalProperties:
                            description: One key of a Secret in the resource's own namespace.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          description: Headers whose values come from Secrets.
                          maxProperties: 16
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels that pick exactly one of its series.
                          type: object
                        metric:
                          description: The metric's name.
                          type: string
                          x-kubernetes-validations:
                          - message: must not be empty
                            rule: size(self) > 0
                        passwordFrom:
                          description: The password, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        timeout:
                          description: The longest that a request may take. Default 10s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                            rule: >-
                              size(self) <= 32 &&
                              self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                          - message: must be at least 10ms
                            rule: duration(self) >= duration('10ms')
                        tls:
                          description: TLS settings, for an https:// URL.
                          properties:
                            caFrom:
                              description: "PEM certificates of the authorities to trust. Default: the system's."
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            certFrom:
                              description: A PEM client certificate, for mutual TLS.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            insecureSkipVerify:
                              description: Encrypts without checking who the server is. Default false.
                              type: boolean
                            keyFrom:
                              description: The PEM private key of the client certificate.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            serverName:
                              description: "The name that the server's certificate must carry. Default: the host that is dialled."
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set both certFrom and keyFrom, or neither
                            rule: has(self.certFrom) == has(self.keyFrom)
                        url:
                          description: The http:// or https:// URL. Redirects are not followed.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                            rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                        username:
                          description: The user name.
                          type: string
                        usernameFrom:
                          description: The user name, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - metric
                      - url
                      type: object
                      x-kubernetes-validations:
                      - message: set only one of username, usernameFrom
                        rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                      - message: set only one of bearerTokenFrom, passwordFrom
                        rule: "(has(self.bearerTokenFrom) ? 1 : 0) + (has(self.passwordFrom) ? 1 : 0) <= 1"
                    interval:
                      description: How often the guard is read. Default 1s, or CloudWatch's period.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                        rule: >-
                          size(self) <= 32 &&
                          self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                      - message: must be at least 50ms
                        rule: duration(self) >= duration('50ms')
                    json:
                      description: One number of a JSON reply.
                      properties:
                        bearerTokenFrom:
                          description: A bearer token, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        headers:
                          additionalProperties:
                            type: string
                          description: Headers to send with each request.
                          type: object
                        headersFrom:
                          additionalProperties:
                            description: One key of a Secret in the resource's own namespace.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          description: Headers whose values come from Secrets.
                          maxProperties: 16
                          type: object
                        passwordFrom:
                          description: The password, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        path:
                          description: "Keys and array indexes that lead to the number, joined by dots: db.cpu, nodes.0.load."
                          type: string
                          x-kubernetes-validations:
                          - message: must not be empty
                            rule: size(self) > 0
                        timeout:
                          description: The longest that a request may take. Default 10s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                            rule: >-
                              size(self) <= 32 &&
                              self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                          - message: must be at least 10ms
                            rule: duration(self) >= duration('10ms')
                        tls:
                          description: TLS settings, for an https:// URL.
                          properties:
                            caFrom:
                              description: "PEM certificates of the authorities to trust. Default: the system's."
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            certFrom:
                              description: A PEM client certificate, for mutual TLS.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            insecureSkipVerify:
                              description: Encrypts without checking who the server is. Default false.
                              type: boolean
                            keyFrom:
                              description: The PEM private key of the client certificate.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            serverName:
                              description: "The name that the server's certificate must carry. Default: the host that is dialled."
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set both certFrom and keyFrom, or neither
                            rule: has(self.certFrom) == has(self.keyFrom)
                        url:
                          description: The http:// or https:// URL. Redirects are not followed.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                            rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                        username:
                          description: The user name.
                          type: string
                        usernameFrom:
                          description: The user name, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - path
                      - url
                      type: object
                      x-kubernetes-validations:
                      - message: set only one of username, usernameFrom
                        rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                      - message: set only one of bearerTokenFrom, passwordFrom
                        rule: "(has(self.bearerTokenFrom) ? 1 : 0) + (has(self.passwordFrom) ? 1 : 0) <= 1"
                    name:
                      description: Names the guard in the status and in Events.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be at most 63 letters, digits, spaces, '-', '_' and '.'
                        rule: size(self) <= 63 && self.matches(r'^[a-zA-Z0-9][-a-zA-Z0-9_. ]*$')
                    pauseAbove:
                      description: A reading above this stops the drain.
                      type: number
                    prometheus:
                      description: One number from a Prometheus-compatible query API.
                      properties:
                        bearerTokenFrom:
                          description: A bearer token, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        headers:
                          additionalProperties:
                            type: string
                          description: Headers to send with each request.
                          type: object
                        headersFrom:
                          additionalProperties:
                            description: One key of a Secret in the resource's own namespace.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          description: Headers whose values come from Secrets.
                          maxProperties: 16
                          type: object
                        passwordFrom:
                          description: The password, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        query:
                          description: A PromQL query that gives exactly one series, or a scalar.
                          type: string
                          x-kubernetes-validations:
                          - message: must not be empty
                            rule: size(self) > 0
                        timeout:
                          description: The longest that a request may take. Default 10s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                            rule: >-
                              size(self) <= 32 &&
                              self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                          - message: must be at least 10ms
                            rule: duration(self) >= duration('10ms')
                        tls:
                          description: TLS settings, for an https:// URL.
                          properties:
                            caFrom:
                              description: "PEM certificates of the authorities to trust. Default: the system's."
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            certFrom:
                              description: A PEM client certificate, for mutual TLS.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            insecureSkipVerify:
                              description: Encrypts without checking who the server is. Default false.
                              type: boolean
                            keyFrom:
                              description: The PEM private key of the client certificate.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            serverName:
                              description: "The name that the server's certificate must carry. Default: the host that is dialled."
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set both certFrom and keyFrom, or neither
                            rule: has(self.certFrom) == has(self.keyFrom)
                        url:
                          description: The http:// or https:// URL. Redirects are not followed.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                            rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                        username:
                          description: The user name.
                          type: string
                        usernameFrom:
                          description: The user name, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - query
                      - url
                      type: object
                      x-kubernetes-validations:
                      - message: set only one of username, usernameFrom
                        rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                      - message: set only one of bearerTokenFrom, passwordFrom
                        rule: "(has(self.bearerTokenFrom) ? 1 : 0) + (has(self.passwordFrom) ? 1 : 0) <= 1"
                    queue:
                      description: A signal of this resource's own queue and workers.
                      properties:
                        signal:
                          description: >-
                            depth is the messages waiting; age the seconds that the oldest has waited;
                            latency the seconds that a push takes; utilization the percentage of busy workers.
                          enum:
                          - depth
                          - age
                          - latency
                          - utilization
                          type: string
                      required:
                      - signal
                      type: object
                    resumeBelow:
                      description: "A reading below this lets it go on; so does 0, if this is 0. Default: pauseAbove."
                      type: number
                    sql:
                      description: One number from a database, by default the target, on a connection of its own.
                      properties:
                        column:
                          description: The column that holds the number. Needed when there are several.
                          type: string
                        passwordFrom:
                          description: The password, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        query:
                          description: A query that gives exactly one row. NULL is a lost metric.
                          type: string
                          x-kubernetes-validations:
                          - message: must not be empty
                            rule: size(self) > 0
                        timeout:
                          description: The longest that a statement may take, enforced by the server. Default 30s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                            rule: >-
                              size(self) <= 32 &&
                              self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                          - message: must be at least 10ms
                            rule: duration(self) >= duration('10ms')
                        tls:
                          description: TLS settings.
                          properties:
                            caFrom:
                              description: "PEM certificates of the authorities to trust. Default: the system's."
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            certFrom:
                              description: A PEM client certificate, for mutual TLS.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            insecureSkipVerify:
                              description: Encrypts without checking who the server is. Default false.
                              type: boolean
                            keyFrom:
                              description: The PEM private key of the client certificate.
                              properties:
                                key:
                                  description: The key within the object.
                                  type: string
                                kind:
                                  description: >-
                                    The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                    CA.
                                  enum:
                                  - Secret
                                  - ConfigMap
                                  type: string
                                name:
                                  description: The object's name.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be the name of an object in this namespace
                                    rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                              required:
                              - key
                              - name
                              type: object
                            serverName:
                              description: "The name that the server's certificate must carry. Default: the host that is dialled."
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set both certFrom and keyFrom, or neither
                            rule: has(self.certFrom) == has(self.keyFrom)
                        url:
                          description: The database's URL without credentials; those go in username and passwordFrom.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: >-
                              must be a mysql://, mariadb://, postgres:// or postgresql:// URL with no
                              credentials; use urlFrom or passwordFrom for those
                            rule: >-
                              size(self) <= 2048 &&
                              self.matches(r'^(mysql|mariadb|postgres|postgresql)://[^@]+$')
                          - message: must hold no password; use urlFrom or passwordFrom
                            rule: "!self.contains('password=')"
                        urlFrom:
                          description: >-
                            The database's mysql://, mariadb://, postgres:// or postgresql:// URL, from a
                            Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        username:
                          description: The user name.
                          type: string
                        usernameFrom:
                          description: The user name, from a Secret.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - query
                      type: object
                      x-kubernetes-validations:
                      - message: set only one of username, usernameFrom
                        rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                      - message: set only one of urlFrom, url
                        rule: "(has(self.urlFrom) ? 1 : 0) + (has(self.url) ? 1 : 0) <= 1"
                  required:
                  - name
                  - pauseAbove
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of prometheus, exporter, json, cloudWatch, sql, queue
                    rule: "(has(self.prometheus) ? 1 : 0) + (has(self.exporter) ? 1 : 0) + (has(self.json) ? 1 : 0) + (has(self.cloudWatch) ? 1 : 0) + (has(self.sql) ? 1 : 0) + (has(self.queue) ? 1 : 0) == 1"
                  - message: resumeBelow must not be above pauseAbove
                    rule: "!has(self.resumeBelow) || self.resumeBelow <= self.pauseAbove"
                maxItems: 8
                type: array
                x-kubernetes-validations:
                - message: have at most 8 guards, each with a name of its own
                  rule: size(self) <= 8 && self.all(a, self.exists_one(b, a.name == b.name))
              metrics:
                description: "The metric to hold at the setpoint: exactly one source, or none for a fixed rate."
                properties:
                  cloudWatch:
                    description: The newest datapoint of a CloudWatch metric.
                    properties:
                      credentials:
                        description: "AWS keys. Default: the pod's identity, where the operator allows it."
                        properties:
                          accessKeyIdFrom:
                            description: The access key's id.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          secretAccessKeyFrom:
                            description: The secret access key.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          sessionTokenFrom:
                            description: The session token of temporary keys.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - accessKeyIdFrom
                        - secretAccessKeyFrom
                        type: object
                      dimensions:
                        additionalProperties:
                          type: string
                        description: The metric's dimensions, such as DBInstanceIdentifier.
                        type: object
                      endpoint:
                        description: "The API's URL, for a VPC endpoint or a stand-in. Default: the region's."
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                          rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                      maxAge:
                        description: A datapoint older than this is a lost metric. Default 5 periods.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                      metric:
                        description: The metric's name, such as CPUUtilization.
                        type: string
                      namespace:
                        description: The metric's namespace, such as AWS/RDS.
                        type: string
                      period:
                        description: The time that one datapoint covers. Default 1m.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 1s
                          rule: duration(self) >= duration('1s')
                      region:
                        description: The AWS region.
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      statistic:
                        description: >-
                          Average, Maximum, Minimum, Sum, SampleCount or a percentile such as p99.
                          Default Average.
                        type: string
                      tls:
                        description: TLS settings.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                    required:
                    - metric
                    - namespace
                    - region
                    type: object
                  exporter:
                    description: One series of a text-format scrape. A counter becomes a rate a second.
                    properties:
                      bearerTokenFrom:
                        description: A bearer token, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      headers:
                        additionalProperties:
                          type: string
                        description: Headers to send with each request.
                        type: object
                      headersFrom:
                        additionalProperties:
                          description: One key of a Secret in the resource's own namespace.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        description: Headers whose values come from Secrets.
                        maxProperties: 16
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels that pick exactly one of its series.
                        type: object
                      metric:
                        description: The metric's name.
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      passwordFrom:
                        description: The password, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      timeout:
                        description: The longest that a request may take. Default 10s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 10ms
                          rule: duration(self) >= duration('10ms')
                      tls:
                        description: TLS settings, for an https:// URL.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                      url:
                        description: The http:// or https:// URL. Redirects are not followed.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                          rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                      username:
                        description: The user name.
                        type: string
                      usernameFrom:
                        description: The user name, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - metric
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of username, usernameFrom
                      rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                    - message: set only one of bearerTokenFrom, passwordFrom
                      rule: "(has(self.bearerTokenFrom) ? 1 : 0) + (has(self.passwordFrom) ? 1 : 0) <= 1"
                  filter:
                    description: "Smooths the readings before the controller sees them. Default: none."
                    properties:
                      size:
                        description: >-
                          The window of movingAverage, or the time constant of exponential, in samples.
                          Default 1.
                        minimum: 0.0
                        type: integer
                        x-kubernetes-validations:
                        - message: must be from 1 to 10000
                          rule: self >= 1 && self <= 10000
                      type:
                        description: The kind of filter.
                        enum:
                        - none
                        - movingAverage
                        - exponential
                        type: string
                    required:
                    - type
                    type: object
                  interval:
                    description: The control period. Default 5s, or CloudWatch's period.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                      rule: >-
                        size(self) <= 32 &&
                        self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                    - message: must be at least 50ms
                      rule: duration(self) >= duration('50ms')
                  json:
                    description: One number of a JSON reply.
                    properties:
                      bearerTokenFrom:
                        description: A bearer token, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      headers:
                        additionalProperties:
                          type: string
                        description: Headers to send with each request.
                        type: object
                      headersFrom:
                        additionalProperties:
                          description: One key of a Secret in the resource's own namespace.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        description: Headers whose values come from Secrets.
                        maxProperties: 16
                        type: object
                      passwordFrom:
                        description: The password, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      path:
                        description: "Keys and array indexes that lead to the number, joined by dots: db.cpu, nodes.0.load."
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      timeout:
                        description: The longest that a request may take. Default 10s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 10ms
                          rule: duration(self) >= duration('10ms')
                      tls:
                        description: TLS settings, for an https:// URL.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                      url:
                        description: The http:// or https:// URL. Redirects are not followed.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                          rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                      username:
                        description: The user name.
                        type: string
                      usernameFrom:
                        description: The user name, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - path
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of username, usernameFrom
                      rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                    - message: set only one of bearerTokenFrom, passwordFrom
                      rule: "(has(self.bearerTokenFrom) ? 1 : 0) + (has(self.passwordFrom) ? 1 : 0) <= 1"
                  prometheus:
                    description: One number from a Prometheus-compatible query API.
                    properties:
                      bearerTokenFrom:
                        description: A bearer token, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      headers:
                        additionalProperties:
                          type: string
                        description: Headers to send with each request.
                        type: object
                      headersFrom:
                        additionalProperties:
                          description: One key of a Secret in the resource's own namespace.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        description: Headers whose values come from Secrets.
                        maxProperties: 16
                        type: object
                      passwordFrom:
                        description: The password, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      query:
                        description: A PromQL query that gives exactly one series, or a scalar.
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      timeout:
                        description: The longest that a request may take. Default 10s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 10ms
                          rule: duration(self) >= duration('10ms')
                      tls:
                        description: TLS settings, for an https:// URL.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                      url:
                        description: The http:// or https:// URL. Redirects are not followed.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                          rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                      username:
                        description: The user name.
                        type: string
                      usernameFrom:
                        description: The user name, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - query
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of username, usernameFrom
                      rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                    - message: set only one of bearerTokenFrom, passwordFrom
                      rule: "(has(self.bearerTokenFrom) ? 1 : 0) + (has(self.passwordFrom) ? 1 : 0) <= 1"
                  queue:
                    description: A signal of this resource's own queue and workers.
                    properties:
                      signal:
                        description: >-
                          depth is the messages waiting; age the seconds that the oldest has waited;
                          latency the seconds that a push takes; utilization the percentage of busy workers.
                        enum:
                        - depth
                        - age
                        - latency
                        - utilization
                        type: string
                    required:
                    - signal
                    type: object
                  sql:
                    description: One number from a database, by default the target, on a connection of its own.
                    properties:
                      column:
                        description: The column that holds the number. Needed when there are several.
                        type: string
                      passwordFrom:
                        description: The password, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      query:
                        description: A query that gives exactly one row. NULL is a lost metric.
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      timeout:
                        description: The longest that a statement may take, enforced by the server. Default 30s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 10ms
                          rule: duration(self) >= duration('10ms')
                      tls:
                        description: TLS settings.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                      url:
                        description: The database's URL without credentials; those go in username and passwordFrom.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a mysql://, mariadb://, postgres:// or postgresql:// URL with no
                            credentials; use urlFrom or passwordFrom for those
                          rule: >-
                            size(self) <= 2048 &&
                            self.matches(r'^(mysql|mariadb|postgres|postgresql)://[^@]+$')
                        - message: must hold no password; use urlFrom or passwordFrom
                          rule: "!self.contains('password=')"
                      urlFrom:
                        description: >-
                          The database's mysql://, mariadb://, postgres:// or postgresql:// URL, from a
                          Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      username:
                        description: The user name.
                        type: string
                      usernameFrom:
                        description: The user name, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - query
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of username, usernameFrom
                      rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                    - message: set only one of urlFrom, url
                      rule: "(has(self.urlFrom) ? 1 : 0) + (has(self.url) ? 1 : 0) <= 1"
                  staleAfter:
                    description: >-
                      How long the rate takes to fall to rate.min once the metric is lost. Default 10
                      intervals.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                      rule: >-
                        size(self) <= 32 &&
                        self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                type: object
                x-kubernetes-validations:
                - message: set only one of prometheus, exporter, json, cloudWatch, sql, queue
                  rule: "(has(self.prometheus) ? 1 : 0) + (has(self.exporter) ? 1 : 0) + (has(self.json) ? 1 : 0) + (has(self.cloudWatch) ? 1 : 0) + (has(self.sql) ? 1 : 0) + (has(self.queue) ? 1 : 0) <= 1"
              queue:
                description: "Where messages come from: exactly one of kafka, sqs and constant."
                properties:
                  constant:
                    description: The same message for ever, to try a loop with no broker.
                    properties:
                      body:
                        description: The message.
                        type: string
                    required:
                    - body
                    type: object
                  kafka:
                    description: A Kafka topic, read in a consumer group.
                    properties:
                      brokers:
                        description: The bootstrap brokers, each as host:port.
                        items:
                          type: string
                        type: array
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      format:
                        description: >-
                          plain takes the record's value as the message. envelope takes the base64 body
                          of {"id", "body", "created_at"}. Default plain.
                        enum:
                        - plain
                        - envelope
                        type: string
                      group:
                        description: The consumer group. Default gaardrail.NAMESPACE.NAME.
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      partitions:
                        description: "Drains only these partitions. Default: all."
                        items:
                          maximum: 65535.0
                          minimum: 0.0
                          type: integer
                        type: array
                      properties:
                        additionalProperties:
                          type: string
                        description: >-
                          librdkafka tuning keys from an allowlist, such as session.timeout.ms (default
                          "10000").
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: "only these keys are allowed: client.id, client.rack, fetch.max.bytes, fetch.min.bytes, fetch.wait.max.ms, heartbeat.interval.ms, max.partition.fetch.bytes, max.poll.interval.ms, metadata.max.age.ms, partition.assignment.strategy, reconnect.backoff.max.ms, reconnect.backoff.ms, session.timeout.ms, socket.timeout.ms, topic.metadata.refresh.interval.ms"
                          rule: >-
                            self.all(key, key in ["client.id", "client.rack", "fetch.max.bytes",
                            "fetch.min.bytes", "fetch.wait.max.ms", "heartbeat.interval.ms",
                            "max.partition.fetch.bytes", "max.poll.interval.ms", "metadata.max.age.ms",
                            "partition.assignment.strategy", "reconnect.backoff.max.ms", "reconnect.backoff.ms", "session.timeout.ms",
                            "socket.timeout.ms", "topic.metadata.refresh.interval.ms"])
                      sasl:
                        description: SASL authentication.
                        properties:
                          mechanism:
                            description: The mechanism.
                            enum:
                            - PLAIN
                            - SCRAM-SHA-256
                            - SCRAM-SHA-512
                            type: string
                          passwordFrom:
                            description: The password, from a Secret.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          username:
                            description: The user name.
                            type: string
                          usernameFrom:
                            description: The user name, from a Secret.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - mechanism
                        type: object
                        x-kubernetes-validations:
                        - message: set only one of username, usernameFrom
                          rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                        - message: set passwordFrom, and username or usernameFrom
                          rule: has(self.passwordFrom) && (has(self.username) || has(self.usernameFrom))
                      startAt:
                        description: >-
                          Where a group with no committed offset starts. It applies once. Default
                          earliest.
                        enum:
                        - earliest
                        - latest
                        type: string
                      tls:
                        description: TLS settings. An empty block turns TLS on with the system's authorities.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                      topic:
                        description: The topic to drain.
                        maxLength: 249
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a topic name: letters, digits, '.', '_' and '-'"
                          rule: size(self) <= 249 && self.matches(r'^[a-zA-Z0-9._-]+$')
                    required:
                    - brokers
                    - topic
                    type: object
                  sqs:
                    description: An Amazon SQS queue, standard or FIFO.
                    properties:
                      credentials:
                        description: "AWS keys. Default: the pod's identity, where the operator allows it."
                        properties:
                          accessKeyIdFrom:
                            description: The access key's id.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          secretAccessKeyFrom:
                            description: The secret access key.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          sessionTokenFrom:
                            description: The session token of temporary keys.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - accessKeyIdFrom
                        - secretAccessKeyFrom
                        type: object
                      endpoint:
                        description: "The API's URL, for a VPC endpoint or a stand-in. Default: the host of url."
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                          rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                      region:
                        description: The AWS region.
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      tls:
                        description: TLS settings.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                      url:
                        description: The queue's URL.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                          rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                      visibilityTimeout:
                        description: >-
                          How long a received message stays hidden. It is extended while the message
                          waits. Default 30s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 1s
                          rule: duration(self) >= duration('1s')
                    required:
                    - region
                    - url
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of kafka, sqs, constant
                  rule: "(has(self.kafka) ? 1 : 0) + (has(self.sqs) ? 1 : 0) + (has(self.constant) ? 1 : 0) == 1"
              rate:
                description: >-
                  Bounds of the drain rate, in messages a second. Required, except with
                  target.scale.
                properties:
                  burst:
                    description: "The most unused credit, in messages. Default: one message plus 50 ms of the rate."
                    minimum: 0.0
                    type: integer
                    x-kubernetes-validations:
                    - message: must be from 1 to 1000000
                      rule: self >= 1 && self <= 1000000
                  initial:
                    description: "The rate before the first sample. Default: min."
                    type: number
                    x-kubernetes-validations:
                    - message: must be 0 or more
                      rule: self >= 0.0
                  max:
                    description: The ceiling, never exceeded. Retries count. Fractions work.
                    type: number
                    x-kubernetes-validations:
                    - message: must be above 0
                      rule: self > 0.0
                    - message: must be at most 1000000000
                      rule: self <= 1000000000.0
                  min:
                    description: The floor, kept even when the metric is high or lost. Default 0.
                    type: number
                    x-kubernetes-validations:
                    - message: must be 0 or more
                      rule: self >= 0.0
                required:
                - max
                type: object
                x-kubernetes-validations:
                - message: min must not be above max
                  rule: "!has(self.min) || self.min <= self.max"
                - message: initial must be from min to max
                  rule: "!has(self.initial) || (self.initial <= self.max && (!has(self.min) || self.initial >= self.min))"
              setpoint:
                description: >-
                  Where to hold the metric, in its own units. The step and band controllers need
                  none.
                type: number
              suspend:
                description: Stops draining and keeps the position. Default false.
                type: boolean
              target:
                description: "Where messages go: exactly one of sql, http and scale."
                properties:
                  http:
                    description: An HTTP endpoint that gets one request for each message.
                    properties:
                      bearerTokenFrom:
                        description: A bearer token, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      headers:
                        additionalProperties:
                          type: string
                        description: Headers to send with each request.
                        type: object
                      headersFrom:
                        additionalProperties:
                          description: One key of a Secret in the resource's own namespace.
                          properties:
                            key:
                              description: The key within the object.
                              type: string
                            kind:
                              description: >-
                                The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                CA.
                              enum:
                              - Secret
                              - ConfigMap
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of an object in this namespace
                                rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                          required:
                          - key
                          - name
                          type: object
                        description: Headers whose values come from Secrets.
                        maxProperties: 16
                        type: object
                      method:
                        description: The request's method. Default POST.
                        enum:
                        - POST
                        - PUT
                        - PATCH
                        - DELETE
                        type: string
                      passwordFrom:
                        description: The password, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      timeout:
                        description: The longest that a request may take. Default 10s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 10ms
                          rule: duration(self) >= duration('10ms')
                      tls:
                        description: TLS settings, for an https:// URL.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                      url:
                        description: The http:// or https:// URL. Redirects are not followed.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL with no credentials; put those in a Secret
                          rule: size(self) <= 2048 && self.matches(r'^https?://[^/?#@\s]+([/?#]\S*)?\s*$')
                      username:
                        description: The user name.
                        type: string
                      usernameFrom:
                        description: The user name, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of username, usernameFrom
                      rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                    - message: set only one of bearerTokenFrom, passwordFrom
                      rule: "(has(self.bearerTokenFrom) ? 1 : 0) + (has(self.passwordFrom) ? 1 : 0) <= 1"
                  scale:
                    description: >-
                      Someone else's consumers, whose replica count band sets. Nothing is drained by
                      gaardrail.
                    properties:
                      apiVersion:
                        description: The workload's API version. Default apps/v1.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be an API version, such as apps/v1
                          rule: size(self) <= 253 && self.matches(r'^([a-z0-9][-a-z0-9.]*/)?v[a-z0-9]+$')
                      dryRun:
                        description: Only publishes status.desiredReplicas. Default false.
                        type: boolean
                      kind:
                        description: The workload's kind, which must have a scale subresource. Default Deployment.
                        type: string
                      maxReplicas:
                        description: The most replicas. The count also stays within the number of partitions.
                        minimum: 0.0
                        type: integer
                        x-kubernetes-validations:
                        - message: must be from 1 to 100000
                          rule: self >= 1 && self <= 100000
                      minReplicas:
                        description: The fewest replicas. Default 1.
                        minimum: 0.0
                        type: integer
                        x-kubernetes-validations:
                        - message: must be from 0 to 100000
                          rule: self >= 0 && self <= 100000
                      name:
                        description: The workload's name, in this namespace.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of an object in this namespace
                          rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                    required:
                    - maxReplicas
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: minReplicas must not be above maxReplicas
                      rule: "!has(self.minReplicas) || self.minReplicas <= self.maxReplicas"
                  sql:
                    description: A MySQL, MariaDB or PostgreSQL database.
                    properties:
                      args:
                        description: "A selector for each placeholder of statement: value, value.a.b, key, key.a, headers.NAME, timestamp, partition or offset."
                        items:
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: "must be a selector: value, value.a.b, key, key.a, headers.NAME, timestamp, partition or offset"
                            rule: >-
                              size(self) <= 256 &&
                              self.matches(r'^((value|key)([.][^.]+)*|headers[.].+|timestamp|partition|offset)$')
                        maxItems: 512
                        type: array
                      executeBody:
                        description: >-
                          Runs each message as SQL, so whoever can write to the queue can run SQL.
                          Default false.
                        type: boolean
                      passwordFrom:
                        description: The password, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      statement:
                        description: >-
                          One prepared statement for each message, in the database's own placeholders ($1
                          or ?).
                        type: string
                        x-kubernetes-validations:
                        - message: must not be empty
                          rule: size(self) > 0
                      table:
                        description: Writes JSON messages as rows, many to a statement.
                        properties:
                          columns:
                            additionalProperties:
                              maxLength: 256
                              type: string
                              x-kubernetes-validations:
                              - message: "must be a selector: value, value.a.b, key, key.a, headers.NAME, timestamp, partition or offset"
                                rule: >-
                                  size(self) <= 256 &&
                                  self.matches(r'^((value|key)([.][^.]+)*|headers[.].+|timestamp|partition|offset)$')
                            description: "Maps a column to a selector: value, value.a.b, key, key.a, headers.NAME, timestamp, partition or offset. Any other column takes the top-level field of its name."
                            maxProperties: 512
                            type: object
                          key:
                            description: The columns of a unique index. With key rows are upserted; without, inserted.
                            items:
                              type: string
                            type: array
                          name:
                            description: "The table, with its schema if need be: orders, sales.orders."
                            type: string
                            x-kubernetes-validations:
                            - message: must not be empty
                              rule: size(self) > 0
                          onConflict:
                            description: "What to do when the row exists. Default: update with key, fail without."
                            enum:
                            - update
                            - ignore
                            - fail
                            type: string
                          onTombstone:
                            description: "What a message with no value does. Default: delete under onConflict update, otherwise ignore."
                            enum:
                            - delete
                            - ignore
                            type: string
                          versionColumn:
                            description: A column that only grows, so that an older message never overwrites a newer row.
                            type: string
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: versionColumn, onConflict update and onTombstone delete need key
                          rule: >-
                            (has(self.key) && size(self.key) > 0) || !(has(self.versionColumn) ||
                            (has(self.onConflict) && self.onConflict == 'update') || (has(self.onTombstone) &&
                            self.onTombstone == 'delete'))
                        - message: versionColumn needs onConflict update
                          rule: "!has(self.versionColumn) || !has(self.onConflict) || self.onConflict == 'update'"
                      timeout:
                        description: The longest that a statement may take, enforced by the server. Default 30s.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                          rule: >-
                            size(self) <= 32 &&
                            self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                        - message: must be at least 10ms
                          rule: duration(self) >= duration('10ms')
                      tls:
                        description: TLS settings.
                        properties:
                          caFrom:
                            description: "PEM certificates of the authorities to trust. Default: the system's."
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          certFrom:
                            description: A PEM client certificate, for mutual TLS.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          insecureSkipVerify:
                            description: Encrypts without checking who the server is. Default false.
                            type: boolean
                          keyFrom:
                            description: The PEM private key of the client certificate.
                            properties:
                              key:
                                description: The key within the object.
                                type: string
                              kind:
                                description: >-
                                  The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                                  CA.
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: must be the name of an object in this namespace
                                  rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                            required:
                            - key
                            - name
                            type: object
                          serverName:
                            description: "The name that the server's certificate must carry. Default: the host that is dialled."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set both certFrom and keyFrom, or neither
                          rule: has(self.certFrom) == has(self.keyFrom)
                      url:
                        description: The database's URL without credentials; those go in username and passwordFrom.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a mysql://, mariadb://, postgres:// or postgresql:// URL with no
                            credentials; use urlFrom or passwordFrom for those
                          rule: >-
                            size(self) <= 2048 &&
                            self.matches(r'^(mysql|mariadb|postgres|postgresql)://[^@]+$')
                        - message: must hold no password; use urlFrom or passwordFrom
                          rule: "!self.contains('password=')"
                      urlFrom:
                        description: >-
                          The database's mysql://, mariadb://, postgres:// or postgresql:// URL, from a
                          Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                      username:
                        description: The user name.
                        type: string
                      usernameFrom:
                        description: The user name, from a Secret.
                        properties:
                          key:
                            description: The key within the object.
                            type: string
                          kind:
                            description: >-
                              The kind of object. Default Secret. A ConfigMap suits what is public, such as a
                              CA.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of an object in this namespace
                              rule: size(self) <= 253 && self.matches(r'^[a-z0-9][-a-z0-9.]*$')
                        required:
                        - key
                        - name
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of username, usernameFrom
                      rule: "(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) <= 1"
                    - message: set exactly one of urlFrom, url
                      rule: "(has(self.urlFrom) ? 1 : 0) + (has(self.url) ? 1 : 0) == 1"
                    - message: set exactly one of table, statement, executeBody
                      rule: "(has(self.table) ? 1 : 0) + (has(self.statement) ? 1 : 0) + (has(self.executeBody) && self.executeBody ? 1 : 0) == 1"
                    - message: args needs statement
                      rule: "!has(self.args) || size(self.args) == 0 || has(self.statement)"
                type: object
                x-kubernetes-validations:
                - message: set exactly one of sql, http, scale
                  rule: "(has(self.sql) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.scale) ? 1 : 0) == 1"
              workers:
                description: The most pushes in flight, each on its own connection. Default 4.
                minimum: 0.0
                type: integer
                x-kubernetes-validations:
                - message: must be from 1 to 256
                  rule: self >= 1 && self <= 256
            required:
            - queue
            - target
            type: object
            x-kubernetes-validations:
            - message: >-
                set setpoint to the value at which to hold the metric, or use controller.type
                step for a fixed rate
              rule: >-
                has(self.setpoint) || (has(self.controller) && has(self.controller.type) &&
                self.controller.type == 'step') || (has(self.controller) &&
                has(self.controller.type) && self.controller.type == 'band')
            - message: >-
                set one source under metrics (prometheus, exporter, json, cloudWatch, sql,
                queue), or use controller.type step for a fixed rate
              rule: >-
                (has(self.metrics) && (has(self.metrics.prometheus) ||
                has(self.metrics.exporter) || has(self.metrics.json) || has(self.metrics.cloudWatch) ||
                has(self.metrics.sql) || has(self.metrics.queue))) || (has(self.controller) &&
                has(self.controller.type) && self.controller.type == 'step')
            - message: set rate.max to the most messages a second that the target may ever get
              rule: has(self.rate) || has(self.target.scale)
            - message: >-
                metrics.queue works only with controller.type band; choose a metric of the
                target
              rule: "!has(self.metrics) || !has(self.metrics.queue) || (has(self.controller) && has(self.controller.type) && self.controller.type == 'band')"
            - message: >-
                controller.band.whenHigh increase needs rate.min above 0, or a small backlog
                would wait for ever
              rule: "!has(self.controller) || !has(self.controller.band) || !has(self.controller.band.whenHigh) || self.controller.band.whenHigh != 'increase' || !has(self.rate) || (has(self.rate.min) && self.rate.min > 0.0)"
            - message: target.scale takes no rate; bound it with minReplicas and maxReplicas
              rule: "!has(self.target.scale) || !has(self.rate)"
            - message: target.scale needs controller.type band
              rule: "!has(self.target.scale) || (has(self.controller) && has(self.controller.type) && self.controller.type == 'band')"
            - message: >-
                target.scale needs queue.kafka.group, the group of the consumers that it
                scales, or an sqs queue
              rule: "!has(self.target.scale) || has(self.queue.sqs) || (has(self.queue.kafka) && has(self.queue.kafka.group))"
            - message: with target.scale, metrics.queue.signal must be depth or age
              rule: "!has(self.target.scale) || !has(self.metrics) || !has(self.metrics.queue) || self.metrics.queue.signal in ['depth', 'age']"
            - message: guards can use a queue source only with target.scale, and then only depth or age
              rule: "!has(self.guards) || self.guards.all(g, !has(g.queue) || (has(self.target.scale) && g.queue.signal in ['depth', 'age']))"
            - message: metrics.sql needs urlFrom, because the target is not a database
              rule: >-
                has(self.target.sql) || !has(self.metrics) || !has(self.metrics.sql) ||
                has(self.metrics.sql.url) || has(self.metrics.sql.urlFrom)
            - message: guards with a sql source need urlFrom, because the target is not a database
              rule: >-
                has(self.target.sql) || !has(self.guards) || self.guards.all(g, !has(g.sql) ||
                has(g.sql.url) || has(g.sql.urlFrom))
            - message: >-
                delivery.guarantee exactlyOnce needs queue.kafka, and target.sql with table or
                statement
              rule: "!has(self.delivery) || !has(self.delivery.guarantee) || self.delivery.guarantee != 'exactlyOnce' || (has(self.queue.kafka) && has(self.target.sql) && !(has(self.target.sql.executeBody) && self.target.sql.executeBody))"
            - message: >-
                delivery.deadLetter needs a kafka or sqs queue, and a topic other than the one
                being drained
              rule: "!has(self.delivery) || !has(self.delivery.deadLetter) || has(self.queue.sqs) || (has(self.queue.kafka) && self.queue.kafka.topic != self.delivery.deadLetter.topic)"
          status:
            default:
              observedGeneration: -1
            description: What the drain is doing, and why it is not faster.
            properties:
              blocked:
                description: >-
                  The messages that hold up their partitions, up to 64. delivery.skip gets past
                  them.
                items:
                  description: A message that its partition waits for.
                  properties:
                    offset:
                      description: The message's offset.
                      type: integer
                    partition:
                      description: The message's partition.
                      type: integer
                    reason:
                      description: What is wrong with it.
                      type: string
                  required:
                  - offset
                  - partition
                  - reason
                  type: object
                type: array
              conditions:
                description: >-
                  Ready means working as asked. Stalled means that only a change of the spec can
                  help. QueueReady, TargetReady and MetricReady say what is wrong. RetentionAtRisk
                  warns of loss, and SettingsIgnored of a controller.type that may have been
                  forgotten.
                items:
                  description: One aspect of the resource's health.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, and what to do.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this describes.
                      type: integer
                    reason:
                      description: The cause, as one word.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              desiredReplicas:
                description: With target.scale, the replica count that band wants.
                minimum: 0.0
                type: integer
              drainRate:
                description: The messages a second that are allowed.
                type: number
              eta:
                description: The time until the lag reaches 0, if it is falling.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                  rule: >-
                    size(self) <= 32 &&
                    self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
              lag:
                description: The messages that wait in the queue.
                minimum: 0.0
                type: integer
              limitedBy:
                description: Why the drain is not faster.
                enum:
                - Controller
                - MaxRate
                - QueueEmpty
                - Workers
                - Guard
                - MetricLost
                - TargetErrors
                - BadMessage
                - Suspended
                type: string
              model:
                description: What auto has learnt.
                properties:
                  background:
                    description: What the metric would read with the drain stopped.
                    type: number
                  delay:
                    description: How late the metric is.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 500ms, 1.5s, 2m or 1h30m
                      rule: >-
                        size(self) <= 32 &&
                        self.matches(r'^([0-9]{1,6}([.][0-9]{1,9})?h|([0-9]{1,6}h)?([0-9]{1,7}([.][0-9]{1,9})?m|([0-9]{1,7}m)?([0-9]{1,9}([.][0-9]{1,9})?s|([0-9]{1,9}s)?[0-9]{1,9}([.][0-9]{1,9})?ms)))$')
                  gain:
                    description: How far the metric rises for each message a second.
                    type: number
                  noise:
                    description: The standard deviation of a reading.
                    type: number
                type: object
              observedGeneration:
                description: >-
                  The generation of the spec that is in force; -1 until the operator has seen the
                  resource.
                type: integer
              overrides:
                description: The emergency annotations that are in force.
                properties:
                  invalid:
                    description: >-
                      Why an annotation could not be followed. The drain is suspended until it is
                      corrected.
                    type: string
                  maxRate:
                    description: The ceiling that gaardrail.io/max-rate has set.
                    type: number
                  suspend:
                    description: An annotation has suspended the drain.
                    type: boolean
                type: object
              sampledAt:
                description: When the metric was last read.
                format: date-time
                type: string
              terms:
                description: The controller's last step.
                properties:
                  d:
                    description: The derivative term.
                    type: number
                  error:
                    description: The setpoint minus the feedback.
                    type: number
                  feedback:
                    description: The reading, corrected for dead time where the controller has a model.
                    type: number
                  feedforward:
                    description: The feedforward term.
                    type: number
                  i:
                    description: The integral term.
                    type: number
                  measured:
                    description: The reading, after its filter. Absent while the metric is lost.
                    type: number
                  output:
                    description: The controller's output, within its bounds.
                    type: number
                  p:
                    description: The proportional term.
                    type: number
                  prediction:
                    description: What the controller's model expects.
                    type: number
                  setpoint:
                    description: The setpoint, after its filter.
                    type: number
                type: object
              throughput:
                description: The messages a second that the target confirmed in the last control period.
                type: number
              trippedGuards:
                description: >-
                  The guards that are too high, or cannot be read. They stay tripped through a
                  restart.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: Gaardrail
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
