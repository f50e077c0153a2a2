"""The built-in functions. Each package here is a family, whose modules define them on import.

`NAMES` has the names that each module defines, with `_` for a space. A module is imported when one
of its names is first used. Overloads are in the order of the modules here, which breaks ties.
"""

NAMES = {
    "json.writing": "to_json json_quote row_to_json array_to_json json_array json_object cast",
    "json.queries": """json_extract json_extract_path json_extract_string json_extract_path_text
        json_value json_exists json_type json_keys json_array_length json json_valid json_contains .
        struct_extract array_extract""",
    "nested.maps": """map map_from_entries map_entries cardinality map_keys map_values
        map_extract_value array_extract map_extract element_at map_contains contains
        map_contains_value map_contains_entry map_concat""",
    "json.reading": "json_transform from_json json_transform_strict from_json_strict cast",
    "numbers.casts": "cast",
    "nested.casts": "cast",
    "nested.list_aggregates": """list_sum list_avg list_product list_count list_min list_max
        list_first list_last list_any_value list_bool_and list_bool_or list_bit_and list_bit_or
        list_bit_xor list_mode list_median list_var_samp list_var_pop list_stddev_samp
        list_stddev_pop list_string_agg array_to_string list_aggregate list_aggr array_aggregate
        array_aggr aggregate""",
    "nested.list_search": """list_contains list_has array_contains array_has contains list_position
        list_indexof array_position array_indexof list_has_any array_has_any list_has_all
        array_has_all list_distinct array_distinct list_unique array_unique list_intersect
        array_intersect list_sort array_sort list_reverse_sort array_reverse_sort list_grade_up
        array_grade_up grade_up""",
    "nested.lists": """list_value list_pack array_value length len array_length list_extract
        array_extract list_element list_slice array_slice list_concat list_cat array_concat
        array_cat concat || list_append array_append array_push_back list_prepend array_prepend
        array_push_front array_pop_front array_pop_back list_reverse array_reverse flatten repeat
        list_resize array_resize list_select array_select list_where array_where list_zip array_zip
        range generate_series""",
    "nested.parsing": "cast",
    "operators": """+ add - subtract * multiply / // divide % mod = <> < <= > >= is_distinct_from !
        in .""",
    "nested.structs": """struct_pack row struct_extract array_extract struct_extract_at
        struct_insert struct_update struct_concat struct_keys struct_values struct_contains
        struct_has struct_position struct_indexof""",
    "nested.vectors": """list_dot_product list_inner_product array_dot_product array_inner_product
        list_negative_dot_product list_negative_inner_product array_negative_dot_product
        array_negative_inner_product list_distance array_distance list_cosine_similarity
        array_cosine_similarity list_cosine_distance array_cosine_distance""",
    "numbers.bits": "& | xor ~ << >> bit_count",
    "numbers.decimals": """+ add - subtract * multiply % mod abs sign ceil ceiling floor round
        round_even roundbankers trunc cast""",
    "numbers.long_decimals": """cast + add - subtract * multiply % mod abs round trunc floor ceil
        ceiling""",
    "numbers.numerals": "cast to_base",
    "numbers.numeric": """abs sign signbit isnan isinf isfinite greatest least ceil ceiling floor
        even round round_even roundbankers trunc fdiv fmod nextafter gcd greatest_common_divisor lcm
        least_common_multiple factorial binom random""",
    "numbers.transcendental": """pi degrees radians ** pow power log cot atan2 sqrt cbrt exp ln log2
        log10 gamma lgamma sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh""",
    "text.digests": """md5 md5_number_upper md5_number_lower sha1 sha256 hex to_hex unhex from_hex
        bin to_binary unbin from_binary to_base64 base64 from_base64""",
    "text.display": "format_bytes formatreadablesize formatreadabledecimalsize bar",
    "text.encodings": "cast encode decode octet_length url_encode url_decode",
    "text.graphemes": "reverse length_grapheme substring_grapheme left_grapheme right_grapheme",
    "text.joining": "|| concat concat_ws repeat",
    "text.paths": "parse_path parse_dirname parse_dirpath parse_filename",
    "text.regexps": """regexp_matches regexp_full_match regexp_extract regexp_extract_all
        regexp_replace regexp_split_to_array string_split_regex str_split_regex regexp_escape""",
    "text.similarity": """hamming mismatches levenshtein editdist3 damerau_levenshtein jaccard
        jaro_similarity jaro_winkler_similarity""",
    "text.strings": """lower lcase upper ucase nfc_normalize strip_accents length len char_length
        character_length strlen bit_length ascii unicode ord chr substring substr left right
        array_extract list_extract list_element array_slice list_slice overlay trim ltrim rtrim lpad
        rpad contains starts_with prefix ends_with suffix instr strpos position replace translate
        string_split split str_split string_to_array split_part""",
    "text.templates": "format printf",
    "text.wildcards": "~~ ~~* ~~~ like_escape ilike_escape not_like_escape not_ilike_escape",
    "time.arithmetic": """to_millennia to_centuries to_decades to_years to_quarters to_months
        to_weeks to_days to_hours to_minutes to_seconds to_milliseconds to_microseconds
        normalized_interval + - * / date_add age ago""",
    "time.casts": "cast",
    "time.formats": "strftime strptime try_strptime",
    "time.parts": """year month day dayofmonth quarter decade century millennium era dayofweek
        weekday isodow dayofyear week weekofyear isoyear yearweek julian hour minute second
        millisecond microsecond nanosecond epoch epoch_ms epoch_us epoch_ns timezone timezone_hour
        timezone_minute date_part datepart""",
    "time.units": """date_trunc datetrunc date_diff datediff date_sub datesub time_bucket range
        generate_series""",
    "time.values": """make_date make_time make_timestamp make_timestamp_ms epoch_ms
        make_timestamp_ns make_timestamptz to_timestamp timezone last_day days_in_month dayname
        monthname now get_current_timestamp transaction_timestamp current_date today
        current_localtimestamp current_localtime isfinite isinf""",
    "uuids": "cast",
}
