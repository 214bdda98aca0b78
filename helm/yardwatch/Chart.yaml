apiVersion: v2
name: yardwatch
description: One incident per real hazard, from the cameras of ports, ships and factories
type: application
version: 0.5.0
appVersion: "0.5.0"
kubeVersion: ">=1.30.0-0"
