/* Moves the code of optional features away from the code that every cycle runs. The kernel maps a program in large
   pieces, so code that lies between busy functions takes memory even if it never runs. */
SECTIONS {
  .text.optional : {
    *(.text._ZN*aho_corasick*)
    *(.text._ZN*annotate_snippets*)
    *(.text._ZN*aws_*)
    *(.text._ZN*clap_complete*)
    *(.text._ZN*cranelift*)
    *(.text._ZN*encoding_rs*)
    *(.text._ZN*gimli*)
    *(.text._ZN*granit_parser*)
    *(.text._ZN*2h2*)
    *(.text._ZN*lagline_registry*)
    *(.text._ZN*lagline_sandbox*)
    *(.text._ZN*6object*)
    *(.text._ZN*oci_client*)
    *(.text._ZN*openssl*)
    *(.text._ZN*pulley*)
    *(.text._ZN*rdkafka*)
    *(.text._ZN*regalloc2*)
    *(.text._ZN*regex_*)
    *(.text._ZN*reqwest*)
    *(.text._ZN*rsasl*)
    *(.text._ZN*rustls*)
    *(.text._ZN*schemars*)
    *(.text._ZN*serde_saphyr*)
    *(.text._ZN*wasm*)
    *(.text._ZN*webpki*)
    *(.text._ZN*wit_*)
    *(.text._ZN*x509*)
  }
} INSERT AFTER .text;
