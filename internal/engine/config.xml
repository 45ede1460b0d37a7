<!-- kubetoll writes this file at each start of the engine. Edits are lost. -->
<clickhouse>
  <users_config>{{html .Self}}</users_config>
  <macros><launch>{{.Launch}}</launch></macros>
  <timezone>UTC</timezone>

  <max_server_memory_usage_to_ram_ratio>0.75</max_server_memory_usage_to_ram_ratio>
  <mark_cache_size>134217728</mark_cache_size>
  <index_mark_cache_size>33554432</index_mark_cache_size>
  <uncompressed_cache_size>0</uncompressed_cache_size>
  <max_table_size_to_drop>0</max_table_size_to_drop>
  <max_partition_size_to_drop>0</max_partition_size_to_drop>

  <profiles>
    <default>
      <max_bytes_ratio_before_external_group_by>0.25</max_bytes_ratio_before_external_group_by>
      <max_bytes_ratio_before_external_sort>0.25</max_bytes_ratio_before_external_sort>
    </default>
    <locked>
      <max_ast_elements>1</max_ast_elements>
      <constraints><max_ast_elements><readonly/></max_ast_elements></constraints>
    </locked>
  </profiles>

  <users>
    <!-- The start-up query logs in as default, which therefore can have no password. -->
    <default>
      <password></password>
      <networks><ip>127.0.0.1</ip><ip>::1</ip></networks>
      <profile>locked</profile>
      <grants>
        <query>GRANT SYSTEM LISTEN ON *.*</query>
        <query>GRANT SELECT ON system.numbers</query>
      </grants>
    </default>
    <{{.User}}>
      <password_sha256_hex>{{.PasswordHash}}</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile>
    </{{.User}}>
  </users>
{{.Extra}}
</clickhouse>
