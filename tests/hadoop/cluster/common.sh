# shellcheck shell=bash
# Where the installation lives, and how its cluster is started, entered and stopped.

support_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
repository=$(cd "$support_directory/../../.." && pwd)

HADOOP_HOME=$(realpath -m "${HADOOP_INSTALL_DIR:-$repository/target/hadoop}")
export HADOOP_HOME
export HADOOP_CONF_DIR=$HADOOP_HOME/etc/hadoop
export HADOOP_LOCAL_CONF_DIR=$HADOOP_HOME/etc/local
export HADOOP_JAVA_JOBS=$HADOOP_HOME/share/hadoop/test/jobs.jar
export PATH=$HADOOP_HOME/bin:$PATH
state_directory=$HADOOP_HOME/cluster

fail() {
    echo "error: $*" >&2
    exit 1
}

require_programs() {
    local program
    for program; do
        command -v "$program" >/dev/null || fail "the Hadoop tests need \`$program\`, which is not on PATH"
    done
}

get_cluster_classpath() {
    echo "$(hadoop classpath):$HADOOP_HOME/share/hadoop/test/*"
}

# Prints the id of the process that owns the cluster's namespaces; fails if there is none.
get_cluster_pid() {
    local pid
    # The working directory distinguishes it from another process that has reused its id.
    [[ -f $state_directory/pid ]] && pid=$(<"$state_directory/pid") && [[ /proc/$pid/cwd -ef $state_directory ]] &&
        [[ $(<"/proc/$pid/comm") == unshare ]] && echo "$pid"
}

# The daemons listen on every interface, so they get a network that has only loopback. They get
# their own process ids too, so that no container can outlive them.
start_cluster() {
    require_programs java unshare nsenter ip setsid
    rm -rf "$state_directory"
    mkdir -p "$state_directory/tmp"
    JAVA_HOME=$(dirname "$(dirname "$(readlink -f "$(command -v java)")")")
    (
        cd "$state_directory" || exit
        export JAVA_HOME
        exec setsid unshare --map-root-user --net --uts --pid --mount-proc --kill-child \
            bash -ec 'ip link set lo up; hostname localhost; "$@" & wait $!' init \
            java "@$HADOOP_HOME/etc/jvm.options" -Xmx1g "-Djava.io.tmpdir=$state_directory/tmp" \
            -cp "$(get_cluster_classpath)" Cluster
    ) </dev/null >"$state_directory/log" 2>&1 &
    local pid=$! deadline=$((SECONDS + 300))
    disown
    echo "$pid" >"$state_directory/pid"
    until [[ -e $state_directory/ready ]]; do
        if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
            tail -n 30 "$state_directory/log" >&2
            stop_cluster
            fail "the cluster did not start; its log is $state_directory/log"
        fi
        sleep 0.2
    done
}

run_in_cluster() {
    local ns
    ns=/proc/$(get_cluster_pid)/ns || fail "the cluster has stopped; its log is $state_directory/log"
    nsenter --preserve-credentials "--user=$ns/user" "--net=$ns/net" "--uts=$ns/uts" "--mount=$ns/mnt" \
        "--pid=$ns/pid_for_children" env "--chdir=$PWD" -- "$@"
}

stop_cluster() {
    local pid
    if pid=$(get_cluster_pid); then
        kill -KILL "$pid"
    fi
    rm -f "$state_directory/pid"
}
