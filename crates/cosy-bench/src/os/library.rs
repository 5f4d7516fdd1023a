//! Shared libraries that are loaded when they are wanted, so that the build does not need them.

/// Declares `Library`, with a field for each function. Its symbol is `prefix` and the field's name.
macro_rules! library {
    ($file:literal, $prefix:literal; $($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct Library {
            $($name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Library {
            fn load() -> Result<Library, $crate::unavailable::Unavailable> {
                let missing = || $crate::unavailable::Unavailable(concat!("cannot load ", $file).into());
                let file = concat!($file, "\0").as_ptr().cast();
                // SAFETY: the name ends in NUL. The library is never unloaded.
                let library = unsafe { libc::dlopen(file, libc::RTLD_NOW).as_mut() };
                let library = library.ok_or_else(missing)?;
                Ok(Library {$(
                    // SAFETY: the name ends in NUL, and the type is the one in the library's header.
                    $name: unsafe {
                        let name = concat!($prefix, stringify!($name), "\0");
                        std::mem::transmute::<
                            *mut libc::c_void,
                            Option<unsafe extern "C" fn($($parameter),*) -> $result>,
                        >(libc::dlsym(library, name.as_ptr().cast())).ok_or_else(missing)?
                    },
                )*})
            }
        }
    };
}

pub(super) use library;
