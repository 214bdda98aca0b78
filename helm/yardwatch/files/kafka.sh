#!/bin/sh
# One broker from Apache's image, for Helm and Compose. Clients reach it at $1, HOST:9092, or
# through a forwarded port 9094. The image's own start script needs a writable root file system.
set -eu
cat > /tmp/kafka.properties << PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:9093
controller.listener.names=CONTROLLER
listeners=CLIENTS://0.0.0.0:9092,FORWARDED://0.0.0.0:9094,CONTROLLER://127.0.0.1:9093
advertised.listeners=CLIENTS://$1,FORWARDED://127.0.0.1:9094
listener.security.protocol.map=CLIENTS:PLAINTEXT,FORWARDED:PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=FORWARDED
log.dirs=/var/lib/kafka/data/log
log.retention.check.interval.ms=30000
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=4
offsets.topic.replication.factor=1
PROPERTIES
set -- java -Xmx1g -Dlog4j2.level=INFO -cp '/opt/kafka/libs/*'
"$@" kafka.tools.StorageTool format --ignore-formatted -t eWFyZHdhdGNoLWthZmthIQ -c /tmp/kafka.properties
exec "$@" kafka.Kafka /tmp/kafka.properties
