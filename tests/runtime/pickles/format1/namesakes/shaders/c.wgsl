enable f16;
#import lib
alias T = i32;
