<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.jobhistory.minicluster.fixed.ports</name><value>true</value></property>
  <property><name>mapreduce.jobhistory.address</name><value>localhost:10020</value></property>
  <property><name>mapreduce.jobhistory.webapp.address</name><value>localhost:19888</value></property>
  <property><name>mapreduce.jobhistory.intermediate-done-dir</name><value>/tmp/history/new</value></property>
  <property><name>mapreduce.jobhistory.done-dir</name><value>/tmp/history/done</value></property>
  <property><name>yarn.app.mapreduce.am.staging-dir</name><value>/tmp/hadoop-yarn/staging</value></property>
  <property><name>yarn.app.mapreduce.am.resource.mb</name><value>1024</value></property>
  <property><name>yarn.app.mapreduce.am.command-opts</name><value>-Xmx512m</value></property>
  <property><name>mapreduce.application.classpath</name><value>@HOME@/etc/hadoop</value></property>
  <!-- The class archive applies only if Hadoop's jars lead the class path. These are the administrator's options, so a job's own add to them. -->
  <property><name>yarn.app.mapreduce.am.admin-command-opts</name><value>@@HOME@/etc/jvm.options -cp @HOME@/share/hadoop/common/lib/*:$CLASSPATH</value></property>
  <property><name>mapreduce.admin.map.child.java.opts</name><value>@@HOME@/etc/jvm.options -cp @HOME@/share/hadoop/common/lib/*:$CLASSPATH</value></property>
  <property><name>mapreduce.admin.reduce.child.java.opts</name><value>@@HOME@/etc/jvm.options -cp @HOME@/share/hadoop/common/lib/*:$CLASSPATH</value></property>
  <!-- Small jobs spend most of their time waiting for the next poll, or clearing the sort buffer. -->
  <property><name>mapreduce.client.completion.pollinterval</name><value>50</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>100</value></property>
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>50</value></property>
  <property><name>mapreduce.job.reduce.slowstart.completedmaps</name><value>1.0</value></property>
  <property><name>mapreduce.task.io.sort.mb</name><value>16</value></property>
  <property><name>mapreduce.client.submit.file.replication</name><value>1</value></property>
</configuration>
