enable f16;
#import lib
alias T = f32;
