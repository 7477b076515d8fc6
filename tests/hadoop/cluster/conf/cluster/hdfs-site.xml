<configuration>
  <property><name>dfs.replication</name><value>1</value></property>
  <!-- Lets a test cut a small file into many splits. -->
  <property><name>dfs.namenode.fs-limits.min-block-size</name><value>512</value></property>
  <!-- Closing a file otherwise sleeps 400 ms whenever it outruns the block report. -->
  <property><name>dfs.client.block.write.locateFollowingBlock.initial.delay.ms</name><value>10</value></property>
  <property><name>dfs.client.block.write.locateFollowingBlock.retries</name><value>12</value></property>
</configuration>
