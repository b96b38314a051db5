//! The types and functions that wit-bindgen generates from `wit/plugin.wit`.

wit_bindgen::generate!({ world: "sdk-plugin", pub_export_macro: true, additional_derives: [PartialEq] });
