<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://localhost:8020</value></property>
  <property><name>hadoop.tmp.dir</name><value>@HOME@/cluster/tmp</value></property>
  <!-- A client that finds a finished application master should move on to the history server at once. -->
  <property><name>ipc.client.connect.retry.interval</name><value>100</value></property>
</configuration>
