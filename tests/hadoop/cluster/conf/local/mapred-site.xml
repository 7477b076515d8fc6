<configuration>
  <property><name>mapreduce.framework.name</name><value>local</value></property>
  <property><name>mapreduce.jobtracker.staging.root.dir</name><value>@HOME@/tmp/staging</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>50</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>100</value></property>
</configuration>
