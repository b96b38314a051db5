#!/bin/sh
# Strimzi runs this script in its Kafka Exporter container. Put it in /opt/kafka-exporter, with lagline in the same
# folder or on the PATH. The script sets only variables that are not set yet, so a LAGLINE_* variable of the container
# overrides Strimzi's setting.
set -eu

default() {
  printenv "$1" > /dev/null || export "$1=$2"
}

default LAGLINE_KAFKA_SERVER "${KAFKA_EXPORTER_KAFKA_SERVER:?is not set: Strimzi sets it to the bootstrap address}"
default LAGLINE_WEB_LISTEN_ADDRESS :9404
default LAGLINE_GROUP_FILTER "${KAFKA_EXPORTER_GROUP_REGEX:-}"
default LAGLINE_TOPIC_FILTER "${KAFKA_EXPORTER_TOPIC_REGEX:-}"
default LAGLINE_GROUP_EXCLUDE "${KAFKA_EXPORTER_GROUP_EXCLUDE_REGEX:-}"
default LAGLINE_TOPIC_EXCLUDE "${KAFKA_EXPORTER_TOPIC_EXCLUDE_REGEX:-}"
default LAGLINE_OFFSET_SHOW_ALL "${KAFKA_EXPORTER_OFFSET_SHOW_ALL:-}"
default LAGLINE_VERBOSITY "${KAFKA_EXPORTER_LOGGING:-}"

# The page and the API show consumers' hosts and client ids, which kafka_exporter does not, and in Strimzi any pod of
# the Kubernetes cluster may be able to reach this port. Turning on the page also turns on the API, which it needs.
export LAGLINE_WEB_PAGE="${LAGLINE_WEB_PAGE:-false}"
export LAGLINE_WEB_API="${LAGLINE_WEB_API:-$LAGLINE_WEB_PAGE}"

# Strimzi's pod has no place for state: /tmp is a few megabytes of memory, and the root file system is either read-only
# or lost at each restart. So state is off, unless a variable names a place for it or a settings file may do so.
if [ -z "${LAGLINE_STATE_DIR:-}${LAGLINE_STATE_FILE:-}${LAGLINE_CONFIG:-}" ]; then
  default LAGLINE_STATE_ENABLED false
fi

mounts=${KAFKA_EXPORTER_MOUNTS:-/etc/kafka-exporter}
if [ -d "$mounts/cluster-ca-certs" ]; then
  default LAGLINE_TLS_ENABLED true
  if [ -e "$mounts/cluster-ca-certs/cluster-ca.crt" ] || [ -e "$mounts/cluster-ca-certs/clients-ca.crt" ]; then
    # From Strimzi 0.51 on, the folder also has the CA that signs users' certificates, which must not be trusted for
    # brokers. During a renewal, cluster-ca.crt has both the old and the new cluster CA.
    default LAGLINE_TLS_CA_FILE "$mounts/cluster-ca-certs/cluster-ca.crt"
  else
    # Earlier versions mount only the cluster CA, with a second file for the old one during a renewal.
    default LAGLINE_TLS_CA_FILE "$mounts/cluster-ca-certs"
  fi
  if [ -d "$mounts/kafka-exporter-certs" ]; then
    default LAGLINE_TLS_CERT_FILE "$mounts/kafka-exporter-certs/kafka-exporter.crt"
    default LAGLINE_TLS_KEY_FILE "$mounts/kafka-exporter-certs/kafka-exporter.key"
  fi
fi

PATH=$(dirname "$0"):$PATH exec lagline "$@"
