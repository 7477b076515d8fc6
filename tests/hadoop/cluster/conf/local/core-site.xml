<configuration>
  <property><name>hadoop.tmp.dir</name><value>@HOME@/tmp</value></property>
</configuration>
