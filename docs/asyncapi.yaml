asyncapi: 3.0.0
info:
  title: Yardwatch alerts
  version: "1"
  description: >-
    Structured CloudEvents in JSON. Delivery is at least once: a repeat has the same `id`.
    alerts.md explains each field. New fields and values may be added.
  license: {name: Apache-2.0}
defaultContentType: application/cloudevents+json
servers:
  local: {host: "127.0.0.1:9092", protocol: kafka, description: That of `make up`.}
channels:
  alerts:
    address: yardwatch.alerts
    description: Each incident's revisions, in order. Kept for seven days.
    messages:
      alert: {$ref: "#/components/messages/alert"}
  heartbeats:
    address: yardwatch.heartbeats
    description: One for each area every 10 s. If they stop, nobody is watching.
    messages:
      heartbeat: {$ref: "#/components/messages/heartbeat"}
operations:
  sendAlert:
    action: send
    channel: {$ref: "#/channels/alerts"}
  sendHeartbeat:
    action: send
    channel: {$ref: "#/channels/heartbeats"}
components:
  messages:
    alert:
      bindings:
        kafka:
          key: {type: string, format: uuid, description: The incident's ID.}
      headers:
        type: object
        required: [content-type, rule, severity, mode, traceparent]
        properties:
          content-type: {const: application/cloudevents+json}
          rule: {type: string}
          severity: {$ref: "#/components/schemas/severity"}
          mode: {$ref: "#/components/schemas/mode"}
          traceparent: {type: string, description: W3C trace context.}
      payload:
        allOf:
          - $ref: "#/components/schemas/cloudEvent"
          - properties:
              type:
                enum: [yardwatch.incident.opened, yardwatch.incident.updated, yardwatch.incident.closed]
              subject: {type: string, format: uuid, description: The incident's ID.}
              data: {$ref: "#/components/schemas/incident"}
    heartbeat:
      payload:
        allOf:
          - $ref: "#/components/schemas/cloudEvent"
          - properties:
              type: {const: yardwatch.heartbeat}
              subject: {type: string, description: The area.}
              data:
                type: object
                required: [live_cameras, unheard_cameras]
                properties:
                  live_cameras: {type: integer}
                  unheard_cameras: {type: integer, description: Those without news for 30 s.}
  schemas:
    severity: {enum: [low, medium, high, critical]}
    mode: {enum: [alert, trial, muted], description: Only `alert` should notify anyone.}
    cloudEvent:
      type: object
      required: [specversion, id, source, type, subject, time, datacontenttype, data]
      properties:
        specversion: {const: "1.0"}
        id: {type: string}
        source: {type: string, description: /yardwatch/SITE}
        time: {type: string, format: date-time}
        datacontenttype: {const: application/json}
    incident:
      type: object
      required:
        [incident_id, revision, rule, rule_name, severity, mode, cameras, zone, line, started_at,
         ended_at, offset_s, track_ids, identity, confidence, reason, close_reason, evidence]
      properties:
        incident_id: {type: string, format: uuid}
        revision: {type: integer, minimum: 1}
        rule: {type: string}
        rule_name: {type: string}
        severity: {$ref: "#/components/schemas/severity"}
        mode: {$ref: "#/components/schemas/mode"}
        cameras: {type: array, minItems: 1, items: {type: string}}
        zone: {type: [string, "null"]}
        line: {type: [string, "null"]}
        started_at: {type: string, format: date-time}
        ended_at: {type: [string, "null"], format: date-time}
        offset_s: {type: [number, "null"]}
        track_ids: {type: array, items: {type: integer}}
        identity: {type: [string, "null"]}
        confidence: {type: number, minimum: 0, maximum: 1}
        reason: {type: string}
        close_reason: {enum: [null, cleared, out_of_view, source_lost, recording_ended, stopped, merged, authorised]}
        authorisation: {enum: [none, unverified]}
        merged_into: {type: string, format: uuid}
        evidence:
          type: array
          items:
            type: object
            required: [kind, camera, url]
            properties:
              kind: {type: string, description: snapshot or clip}
              camera: {type: string}
              url: {type: string, description: "Needs `Authorization: Bearer TOKEN`."}
        acknowledged_by: {type: string}
        acknowledged_at: {type: string, format: date-time}
        false_by: {type: string}
        false_at: {type: string, format: date-time}
        actually: {enum: [nothing, helmet]}
