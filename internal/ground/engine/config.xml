<!-- kubetoll writes this file at each start of the engine. Edits are lost. -->
<clickhouse>
  <users_config>{{html .Self}}</users_config>
  <display_name>{{.Launch}}</display_name>
  <timezone>UTC</timezone>

  <max_server_memory_usage_to_ram_ratio>0.75</max_server_memory_usage_to_ram_ratio>
  <mark_cache_size>134217728</mark_cache_size>
  <index_mark_cache_size>33554432</index_mark_cache_size>
  <uncompressed_cache_size>0</uncompressed_cache_size>
  <max_table_size_to_drop>0</max_table_size_to_drop>
  <max_partition_size_to_drop>0</max_partition_size_to_drop>
  <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
  <background_pool_size>4</background_pool_size>
  <background_schedule_pool_size>8</background_schedule_pool_size>

  <merge_tree>
    <!-- Source parts are deleted right after a merge, so its result must be on disk by then. -->
    <min_rows_to_fsync_after_merge>1</min_rows_to_fsync_after_merge>
    <fsync_part_directory>1</fsync_part_directory>
    <!-- Merging requests a column at a time costs two thirds of merging whole rows. -->
    <vertical_merge_algorithm_min_columns_to_activate>8</vertical_merge_algorithm_min_columns_to_activate>
    <!-- No query gains from column statistics, and each merge would compute them. -->
    <auto_statistics_types></auto_statistics_types>
    <!-- The defaults suit a pool of 16, and would hold back large merges and mutations in this one. -->
    <number_of_free_entries_in_pool_to_lower_max_size_of_merge>2</number_of_free_entries_in_pool_to_lower_max_size_of_merge>
    <number_of_free_entries_in_pool_to_execute_mutation>2</number_of_free_entries_in_pool_to_execute_mutation>
    <number_of_free_entries_in_pool_to_execute_optimize_entire_partition>2</number_of_free_entries_in_pool_to_execute_optimize_entire_partition>
  </merge_tree>

  <profiles>
    <default>
      <max_bytes_ratio_before_external_group_by>0.25</max_bytes_ratio_before_external_group_by>
      <max_bytes_ratio_before_external_sort>0.25</max_bytes_ratio_before_external_sort>
      <cancel_http_readonly_queries_on_client_close>1</cancel_http_readonly_queries_on_client_close>
      <!-- A client may be slow to read, as when its output goes to a pager. -->
      <http_send_timeout>3600</http_send_timeout>
      <http_receive_timeout>3600</http_receive_timeout>
    </default>
    <!-- No query fits these limits. The command line lifts them for the start-up query alone. -->
    <locked>
      <max_query_size>1</max_query_size>
      <max_ast_elements>1</max_ast_elements>
      <constraints>
        <max_query_size><readonly/></max_query_size>
        <max_ast_elements><readonly/></max_ast_elements>
      </constraints>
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
