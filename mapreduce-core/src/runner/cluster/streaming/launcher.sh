# Starts the task binary as a Streaming task, and uploads a failure report if it fails.
# The lines above set $job_number, $workspace, $hadoop_bin and the binary's arguments.

scratch=$(mktemp -d "$PWD/attempt.XXXXXX") || exit
trap 'rm -rf "$scratch"' EXIT
export MAPREDUCE_TASK="$scratch"

# For `hadoop fs`, which shares the container's memory and must run as the job's user.
PATH=${HADOOP_HOME:+$HADOOP_HOME/bin:}$PATH${hadoop_bin:+:$hadoop_bin}
export HADOOP_USER_NAME="${mapreduce_job_user_name-}"
export HADOOP_CLIENT_OPTS="${HADOOP_CLIENT_OPTS-} -Xmx256m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=48m"

# Streaming's pipes move to descriptors 3 and 4, so that user code cannot corrupt or consume them.
exec 3>&1 4<&0 </dev/null
{ ./mapreduce-binary "$@"; echo $? >"$scratch/status"; } 2>&1 | tee "$scratch/log" >&2
[ -e "$scratch/done" ] && exit 0

if [ ! -s "$scratch/failure" ]; then
    { echo "$(cat "$scratch/status") $(uname -sm)"; tail -c 2000 "$scratch/log"; } >"$scratch/failure"
fi
report=job-$job_number/failures/${mapreduce_task_attempt_id-attempt}
case $workspace in
    file:*) cp "$scratch/failure" "${workspace#file://}/$report" ;;
    *)
        command -v hadoop >/dev/null || exit 69
        if [ -e job.xml ]; then set -- -conf job.xml; else set --; fi
        LC_ALL=C.UTF-8 hadoop fs "$@" -put - "$workspace/$report" <"$scratch/failure" >&2
        ;;
esac
exit 1
