/* Moves the code of optional features away from the code that every cycle runs. The kernel maps a program in large
   pieces, so code that lies between busy functions takes memory even if it never runs.

   A pattern matches a crate's own functions, and generic functions on its types. It does not match a symbol that only
   ends with the crate's name: that is a generic function which the crate has compiled, and which any other may call. */
SECTIONS {
  .text.optional : {
    *(.text.*aho_corasick*[0-9A-Z]*)
    *(.text.*annotate_snippets*[0-9A-Z]*)
    *(.text.*aws_*[0-9A-Z]*)
    *(.text.*clap_complete*[0-9A-Z]*)
    *(.text.*cranelift*[0-9A-Z]*)
    *(.text.*encoding_rs*[0-9A-Z]*)
    *(.text.*gimli*[0-9A-Z]*)
    *(.text.*granit_parser*[0-9A-Z]*)
    *(.text.*_2h2*[0-9A-Z]*)
    *(.text.*lagline_inputs*[0-9A-Z]*)
    *(.text.*lagline_registry*[0-9A-Z]*)
    *(.text.*lagline_sandbox*[0-9A-Z]*)
    *(.text.*_6object*[0-9A-Z]*)
    *(.text.*oci_*[0-9A-Z]*)
    *(.text.*openssl*[0-9A-Z]*)
    *(.text.*p12_keystore*[0-9A-Z]*)
    *(.text.*pulley*[0-9A-Z]*)
    *(.text.*rayon*[0-9A-Z]*)
    *(.text.*rdkafka*[0-9A-Z]*)
    *(.text.*regalloc2*[0-9A-Z]*)
    *(.text.*regex_*[0-9A-Z]*)
    *(.text.*reqwest*[0-9A-Z]*)
    *(.text.*rmp_serde6decode*[0-9A-Z]*)
    *(.text.*rsasl*[0-9A-Z]*)
    *(.text.*rustls*[0-9A-Z]*)
    *(.text.*schemars*[0-9A-Z]*)
    *(.text.*serde_saphyr*[0-9A-Z]*)
    *(.text.*wasm*[0-9A-Z]*)
    *(.text.*webpki*[0-9A-Z]*)
    *(.text.*wit_*[0-9A-Z]*)
    *(.text.*x509*[0-9A-Z]*)
    *(.text.*_3der*[0-9A-Z]*)
    *(.text.*_3aes*[0-9A-Z]*)
  }
} INSERT AFTER .text;
