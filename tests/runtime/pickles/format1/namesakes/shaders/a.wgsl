enable f16;
#import lib
alias T = u32;
