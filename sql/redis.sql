-- The dumps are the data of BF.SCANDUMP from RedisBloom 2.2.18.
\set SHOW_CONTEXT never
\set ECHO none
CREATE TABLE redis_dumps (name text PRIMARY KEY, dump bytea);
INSERT INTO redis_dumps VALUES
    -- BF.MADD of user1 to user60.
    ('default', '\x
        3c00000000000000010000000500000002000000900000000000000080040000000000003c00000000000000
        7b14ae47e17a743fe9862fb2350e264008000000640000000000000000a4c1a13112539d6292680a54020b07
        6f029c409459c839a58051204b898c25ca0010c832cf047190008c4ad6044901cf608c3923019d0410020016
        08e66101234142018973298a88cf92880c8286d8b842005580de0a380263cac000a61701f814309210044480
        5544a12e06e505958e8a02d404a5c9032891096ad5305100a9e80004d04b14d88105cdd318a4410044'),
    -- BF.RESERVE 0.01 50, and user1 to user300.
    ('grown', '\x
        2a01000000000000030000000500000002000000480000000000000040020000000000003200000000000000
        7b14ae47e17a743fe9862fb2350e264008000000320000000000000000a00000000000000000050000000000
        0064000000000000007b14ae47e17a643f4af7d49edef0284009000000640000000000000000600100000000
        0000000b00000000000094000000000000007b14ae47e17a543faa677a8b87d32b400a000000c80000000000
        000000ed93a92d92d7ddfad2685f84c60b3f6f63dec094ff5f39f91051b21b8dc4a5df4031ec36ef05d59682
        8edad6a5c903eff18d7bf7319d04a1ea0016d8eb75d92145c9d391f76988c85cf14c8c3c4015dc248b3350bb
        b91385f40155250582a767eb19446f4513847901b2342c38b13aad061c58d3688f714f685d8f77daece69a73
        c7bf7e284f955e5b36d4c2d30e9402e1d3bf777d7f2a64e3d74534cb731c73b6ddce9f140b264ea51f9dc357
        9f1971ab8ea07cef4b655d3d5d5a3f4cd416ebae7207bdd4ef10e759424d152441dd195c153bcee8bea40a14
        0c5bbeba1ca921ecd485e35a6980a01e8002c10cad88d01ac181475e3ad119052d01eeb0f0fd1b09ea610d31
        5faf53179ae2387e23c3af048ca38c0f47d9fd76e5412854430eb8842118a4c9843011414f18f5851e631729
        3c4e480b69a011c29090a42a25723a694898624a96a2cd980672800e0ac9098105c92007013a60424944d421
        c268666a492d1cc54601089b44a650506f1562984046d694d1832820ce4ad224c40a4a762092232cb112003b
        741a81a613e6b21022d65f182c04dd14a0909c80ab829169af6a8e3d40a00d40a88e300494ea50f890817fb6
        69bda78ca0009a91020e5f51e31df001efa0a6bc0ac8f3b50120284255d3e5fb496d005024a4d44481090118
        31462202801ca97a9013305ff4203845d98c081632c20e11618c263c0864d1d05e670ead804e8504281e89cf
        4550510421331aecf30f87c0bfb52a0c8999e0358598cb30912047e0ab0a190130612c3219d484bc31259d80
        215609aaeb9ecd5780c04a16a0dd9c'),
    -- BF.RESERVE 0.001 200 NONSCALING, and 200 keys that are not ASCII.
    ('non-scaling', '\x
        c800000000000000010000000d000000020000006801000000000000400b000000000000c800000000000000
        fca9f1d24d62503fcd214f2853c12c400a000000c800000000000000002d6624e352bdb4e261c98fd4b5014d
        5fd47d103e458263aa13115211863ff5efa64385906faf376cde101480d3c44a31a3c3f91700431ee0391746
        fb495f60f6ec4df2d8686f4ced9e5f2f8d325f62beea3d41025fd08a42f50bd3db22747d3d87dc5b059bd92c
        55cfe211fb8fd9793ce327880c1fd36229eca4c9f75268001a368bfd6f6ae00ba385554baf5bf8748e126df9
        1a72c57cfae085253ba1d26a0b21ee5c0d97c99e97d18ae8fe64cdd33974b5e9a9994af67c0f0e80b76f31da
        c57fd4ce102ed31d5bbcbfbd8fae7ca2a7fd5bcec09fb60f3d32f6dff0e833f0524ff5fcc9c1054da7125aa3
        cb9398d6ac63dc986051ed45fee001526cd4306782594a626d433fe0b4596446a88fffdbc92c0edeb00b5841
        9d0156994b08d23d824944f75e8c775415e062e429713e00110795109d601bc80487de254bb558dd4b0d1d1a
        0145b18415906f6ad25ef51908a4c6208d4bd646905b75f7ad68f9d3b9880a4fffc56ff9b5'),
    -- BF.RESERVE 0.01 2 EXPANSION 1, and 20 integers.
    ('ten layers', '\x
        14000000000000000a0000000500000001000000080000000000000040000000000000000200000000000000
        7b14ae47e17a743fe9862fb2350e264008000000020000000000000000080000000000000040000000000000
        0002000000000000007b14ae47e17a643f4af7d49edef0284009000000020000000000000000080000000000
        0000400000000000000002000000000000007b14ae47e17a543faa677a8b87d32b400a000000020000000000
        0000000800000000000000400000000000000002000000000000007b14ae47e17a443f0bd81f7830b62e400b
        0000000200000000000000000800000000000000400000000000000002000000000000007b14ae47e17a343f
        35a462b26ccc30400c0000000200000000000000000800000000000000400000000000000002000000000000
        007b14ae47e17a243f655cb528c13d32400d0000000200000000000000000800000000000000400000000000
        000002000000000000007b14ae47e17a143f9614089f15af33400e0000000200000000000000000800000000
        000000400000000000000002000000000000007b14ae47e17a043fc6cc5a156a2035400f0000000200000000
        000000000800000000000000400000000000000002000000000000007b14ae47e17af43ef684ad8bbe913640
        100000000200000000000000000800000000000000400000000000000002000000000000007b14ae47e17ae4
        3e273d000213033840110000000200000000000000000254898800aa2022088008c88008884060300683c118
        0cc64931041125c5104644444444444444448a00222222a2aaaa83017b060c1f60e0aa0a88aa08a80a08a840
        210a74a022151d1931f1d1911317'),
    -- BF.LOADCHUNK of an empty filter with options 0, and 60 binary keys.
    ('32-bit hash', '\x
        3a00000000000000020000000000000002000000200000000000000000000000000000001a00000000000000
        7b14ae47e17a843f88168ac58c2b2340070000001a0000000000000008800000000000000000040000000000
        0020000000000000007b14ae47e17a743fe9862fb2350e2640080000005c000000000000000a9af5fb7e613f
        a32fdffffedffe7f7c15cf3d6b2fbfb97fb38be51ae80095be120880c820485051042010013080410ca00050
        82081340a821a49462427cc883301c006022908224a30780003001c02309384004c28208000000c408105074
        6cc40590100940a0a20400100094000600a210ae32000a02002184011444448d0100a3824028442882128108
        2001cc1500090483a0000a0000080281842233024209'),
    -- BF.RESERVE 1e-6 10, and 0, -1, both limits of bigint, '' and 'a '.
    ('edge cases', '\x
        0600000000000000010000000500000002000000280000000000000040010000000000000600000000000000
        8dedb5a0f7c6a03efdd9a19ea7323e40150000000a00000000000000001d80127441025821190091c5346117
        10705c14003454101c10374c0150247100d400b04431003051');
\set ECHO all

-- Each expected value is the count and the sum of the k for which BF.MEXISTS returned 1.
SELECT name, expected = count(*) || ' ' || sum(k) AS matches_redis
FROM redis_dumps
JOIN (VALUES ('default', '73 122083'), ('grown', '499 2019290'), ('non-scaling', '217 188393'),
             ('ten layers', '3140 31647685'), ('32-bit hash', '1107 10684535')
     ) server_results (name, expected) USING (name),
     generate_series(1, 20000) k
WHERE CASE name
    WHEN 'non-scaling' THEN bf_redis_contains(dump, U&'na\00EFve ' || k)
    WHEN 'ten layers' THEN bf_redis_contains(dump, k * 461168601842738 - 4611686018427387903)
    WHEN '32-bit hash' THEN bf_redis_contains(
        dump, decode(repeat(to_hex(-k), k % 3) || repeat('ff', k % 4), 'hex') || k::text::bytea)
    ELSE bf_redis_contains(dump, 'user' || k) END
GROUP BY name, expected ORDER BY name;

-- An integer is its decimal text, and trailing spaces are part of a key.
SELECT bf_redis_contains(dump, 0) AND bf_redis_contains(dump, (-1)::smallint)
           AND bf_redis_contains(dump, (-9223372036854775808)::bigint)
           AND bf_redis_contains(dump, 9223372036854775807)
           AND bf_redis_contains(dump, '9223372036854775807') AS integers_found,
       bf_redis_contains(dump, '') AND bf_redis_contains(dump, 'a ') AS strings_found,
       NOT bf_redis_contains(dump, 'a') AND NOT bf_redis_contains(dump, 1) AS others_absent,
       bf_redis_contains(dump, NULL) IS NULL AS null_key_is_null
FROM redis_dumps WHERE name = 'edge cases';

-- A dump is read by slices, also where the header is longer than the reader's first slice.
CREATE TABLE redis_stored (dump bytea);
ALTER TABLE redis_stored ALTER dump SET STORAGE EXTERNAL;
INSERT INTO redis_stored
-- This adds 2^20 to the last layer's byte count, and leaves its bit count unchanged.
SELECT set_byte(dump, 20 + 9 * 53 + 2, 16) || decode(repeat('00', 1 << 20), 'hex')
FROM redis_dumps WHERE name = 'ten layers';
SELECT bf_redis_contains(dump, 461168601842738 - 4611686018427387903) AS first_key_found,
       bf_redis_contains(dump, 20 * 461168601842738 - 4611686018427387903) AS last_key_found
FROM redis_stored;

-- A key type whose text the client may have formatted differently is an error.
SELECT bf_redis_contains(dump, 1.0) FROM redis_dumps;
SELECT bf_redis_contains(dump, 'a'::char(2)) FROM redis_dumps;

-- An error for invalid bytes names the offset or the field.
CREATE FUNCTION get_redis_error(dump bytea, OUT detail text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM bf_redis_contains(dump, 1);
EXCEPTION WHEN invalid_binary_representation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
END $$;
SELECT corruption, get_redis_error(bytes)
FROM redis_dumps, LATERAL (VALUES
    ('empty', ''::bytea),
    ('truncated descriptors', substr(dump, 1, 100)),
    ('first reply only', substr(dump, 1, 179)),
    ('first reply missing', substr(dump, 180)),
    ('extra byte', dump || '\x00'::bytea),
    ('no layers', set_byte(dump, 8, 0)),
    ('unknown option', set_byte(dump, 12, 21)),
    ('huge layer', set_byte(dump, 27, 255)),
    ('too many bits', set_byte(dump, 28, 65)),
    ('no hash functions', set_byte(dump, 113, 0)),
    ('exponent too large', set_byte(dump, 72, 10))) corrupted (corruption, bytes)
WHERE name = 'grown';
SELECT bf_redis_contains('', 1);

DROP FUNCTION get_redis_error;
DROP TABLE redis_dumps, redis_stored;
