<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.resourcemanager.address</name><value>127.0.0.1:@CLIENTS@</value></property>
  <property><name>yarn.resourcemanager.scheduler.address</name><value>127.0.0.1:@SCHEDULER@</value></property>
  <property><name>yarn.resourcemanager.resource-tracker.address</name><value>127.0.0.1:@NODES@</value></property>
</configuration>
